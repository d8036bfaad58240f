"""One cold listing: `landfall check` beside `rclone size` and `s5cmd du`."""

import functools
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from bench.measure import CONNECTIONS, MODEL, Plan, Table, Usage, limit, measure
from support.landfall import Landfall
from support.net import Certificate, make_certificate
from support.servers import Garage
from support.standin import StandIn, layouts
from support.tools import conda_tool

Totals = tuple[int, int]  # objects and bytes


class Tool(NamedTuple):
    name: str
    command: Callable[[Landfall, str], list[Any]]
    totals: Callable[[Any], Totals]


def _rclone(runner: Landfall, url: str) -> list[Any]:
    """At its fastest here: a request for each directory, many at a time."""
    return [
        *(conda_tool("rclone"), "size", "--json", "--disable=ListR", f"--checkers={CONNECTIONS}"),
        *("--s3-provider=Other", "--s3-env-auth", "--s3-list-version=2", "--s3-region=us-east-1"),
        f"--s3-endpoint={runner.endpoint}",
        url.replace("s3://", ":s3:"),
    ]


def _s5cmd(runner: Landfall, url: str) -> list[Any]:
    return [conda_tool("s5cmd"), "--json", "--endpoint-url", runner.endpoint, "du", f"{url}*"]


LANDFALL = Tool(
    "landfall check",
    lambda runner, url: runner.command("check", "--json", url),
    lambda out: (out["jobs"][0]["objects"], out["jobs"][0]["bytes"]),
)
PEERS = (
    Tool("rclone size", _rclone, lambda out: (out["count"], out["bytes"])),
    Tool("s5cmd du", _s5cmd, lambda out: (out["count"], out["size"])),
)


def _tools(plan: Plan) -> tuple[Tool, ...]:
    return (LANDFALL, *PEERS) if plan.peers else (LANDFALL,)


def _exact(tool: Tool, runner: Landfall, url: str, truth: Totals) -> Usage:
    usage = measure(tool.command(runner, url), runner.env)
    found = tool.totals(json.loads(usage.stdout))
    assert found == truth, f"{tool.name} counted {found}, not {truth}:\n{usage.stdout[:2000]}"
    return usage


def _on_standin(
    plan: Plan, tool: Tool, layout: str, keys: int, tls: Certificate | None = None, runs: int = 0
) -> dict[str, Any]:
    with StandIn(tls, **MODEL) as standin, plan.landfall(standin) as runner:
        lake = standin.bucket("lake")
        truth = keys, lake.generate("t/", layout, keys)
        if tls:
            runner.env["AWS_CA_BUNDLE"] = str(tls.cert_file)
        results = []
        for _ in range(runs or (plan.runs if tool is LANDFALL else 1)):
            standin.reset_log()
            results.append((_exact(tool, runner, lake.url("t/"), truth), standin.counts()))
    usage, counts = sorted(results, key=lambda result: result[0].wall)[len(results) // 2]
    held_out = layouts.LAYOUTS[layout] in layouts.HELD_OUT
    return {
        "layout": f"{layout} (held out)" if held_out else layout,
        "keys": keys,
        "tool": tool.name,
        **usage.cells(),
        "wall / limit": f"{usage.wall / limit(keys):.2f}",
        "object listings": counts["ListObjectsV2"],
    }


def cold(plan: Plan) -> None:
    """A cold scan of each layout."""
    table = Table()
    for layout in plan.layouts(*layouts.LAYOUTS):
        table.row(_on_standin(plan, LANDFALL, layout, plan.keys))


def peers(plan: Plan) -> None:
    """A cold scan beside rclone and s5cmd."""
    table = Table()
    for tool in _tools(plan):
        # A peer mostly waits on one request, so its layouts run together, each on its own server.
        with ThreadPoolExecutor(1 if tool is LANDFALL else 2) as pool:
            run = functools.partial(_on_standin, plan, tool, keys=plan.keys)
            for row in pool.map(run, plan.layouts("hive", "flat")):
                table.row(row)


def small(plan: Plan) -> None:
    """Small prefixes."""
    table = Table()
    for layout in plan.layouts("hive"):
        for keys in (100, 5000, 50_000):
            for tool in _tools(plan):
                table.row(_on_standin(plan, tool, layout, keys))


def tls(plan: Plan) -> None:
    """A cold scan over TLS."""
    table, certificate = Table(), make_certificate(plan.folder)
    for layout in plan.layouts("hive", "flat"):
        table.row(_on_standin(plan, LANDFALL, layout, plan.keys, certificate))


def garage(plan: Plan) -> None:
    """A cold scan of real Garage, with no added latency."""
    table, keys = Table(), plan.scaled(20_000)
    with Garage(plan.folder / "garage") as server, plan.landfall(server) as runner:
        for layout in plan.layouts("hive"):
            lake = server.bucket()
            lake.put(*(f"t/{key}" for key in layouts.generate(layout, keys)), size=1)
            for tool in _tools(plan):
                runs = sorted(
                    _exact(tool, runner, lake.url("t/"), (keys, keys)) for _ in range(plan.runs)
                )
                cells = runs[len(runs) // 2].cells()
                table.row({"layout": layout, "keys": keys, "tool": tool.name, **cells})


def scale(plan: Plan) -> None:
    """Ten times the objects, and many pending uploads."""
    table = Table()
    for layout in plan.layouts("hive"):
        for keys in (plan.keys, plan.keys * 10):
            table.row(_on_standin(plan, LANDFALL, layout, keys, runs=1))
    print()
    table = Table()
    for count in (plan.scaled(50_000), plan.scaled(500_000)):
        # Uploads can only be listed serially, so latency would be all that is measured.
        with StandIn() as standin, plan.landfall(standin) as runner:
            lake = standin.bucket("lake")
            lake.begin(*(f"t/{key}" for key in layouts.generate("hive", count)), age=3600)
            usage = measure(LANDFALL.command(runner, lake.url("t/")), runner.env)
        (job,) = json.loads(usage.stdout)["jobs"]
        assert sum((job["pending"] or {}).values()) == count, job
        table.row({"pending uploads (no added latency)": count, **usage.cells()})
