"""Headless Chromium, which reaches nothing but the pages that it is sent to."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support.process import clean_environment
from support.tools import MissingTool, system_tool

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-dev-shm-usage",
]


@contextlib.contextmanager
def chromium(folder: Path) -> Iterator[Any]:
    """A Selenium driver."""
    try:
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service
    except ImportError:
        raise MissingTool("Selenium is not installed (Debian package python3-selenium)") from None
    options = webdriver.ChromeOptions()
    options.binary_location = str(system_tool("chromium", "chromium"))
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.ignore_local_proxy_environment_variables()
    for flag in [*FLAGS, f"--user-data-dir={folder / 'profile'}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    program = system_tool("chromedriver", "chromium-driver")
    service = Service(str(program), env=clean_environment(folder))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


def emulate(driver: Any, width: int, height: int = 800, scheme: str = "light") -> None:
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
