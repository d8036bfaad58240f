#include "page.h"

#define ZLIB_CONST
#include <zlib.h>

#define AGE_MAX (5 * SECOND)
enum { REST_PER_COST = 40, GZIP_WINDOW = 15 + 16 };

void page_init(struct page *page, struct board *board,
               void (*render)(struct view *view, struct buf *out), const char *content_type)
{
    *page = (struct page){.board = board, .render = render, .content_type = content_type};
    pthread_mutex_init(&page->rendering, NULL);
    pthread_mutex_init(&page->swapping, NULL);
}

/* libmicrohttpd frees a response once its last reader has finished. */
static void swap(struct page *page, struct MHD_Response *plain, struct MHD_Response *gzipped)
{
    pthread_mutex_lock(&page->swapping);
    struct MHD_Response *old[] = {page->plain, page->gzipped};
    page->plain = plain;
    page->gzipped = gzipped;
    pthread_mutex_unlock(&page->swapping);
    for (size_t i = 0; i < COUNT_OF(old); i++)
        if (old[i])
            MHD_destroy_response(old[i]);
}

void page_free(struct page *page)
{
    swap(page, NULL, NULL);
    pthread_mutex_destroy(&page->rendering);
    pthread_mutex_destroy(&page->swapping);
}

static struct buf compress_text(const struct buf *text)
{
    z_stream stream = {.next_in = (const Bytef *)text->data, .avail_in = (uInt)text->length};
    struct buf out = {0};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
    for (int status = Z_OK; status == Z_OK;) {
        Bytef chunk[16384];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = deflate(&stream, Z_FINISH);
        buf_add(&out, chunk, sizeof chunk - stream.avail_out);
    }
    deflateEnd(&stream);
    return out;
}

static struct MHD_Response *response_of(const struct page *page, struct buf *body, bool gzipped)
{
    size_t length = body->length;
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback(length, buf_take(body), free);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, page->content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (gzipped)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    return response;
}

void page_refresh(struct page *page, bool sparing)
{
    pthread_mutex_lock(&page->rendering);
    millis began = clock_mono(), age = began - page->rendered;
    bool changed = board_generation(page->board) != page->generation;
    if (!page->rendered || age >= AGE_MAX ||
        (changed && (!sparing || age >= REST_PER_COST * page->cost))) {
        struct view view = board_view(page->board);
        struct buf text = {0};
        page->render(&view, &text);
        page->generation = view.generation;
        view_free(&view);
        struct buf gzipped = compress_text(&text);
        swap(page, response_of(page, &text, false), response_of(page, &gzipped, true));
        page->rendered = clock_mono();
        page->cost = page->rendered - began;
    }
    pthread_mutex_unlock(&page->rendering);
}

enum MHD_Result page_serve(struct page *page, struct MHD_Connection *connection, bool gzip)
{
    pthread_mutex_lock(&page->swapping);
    enum MHD_Result result =
        MHD_queue_response(connection, MHD_HTTP_OK, gzip ? page->gzipped : page->plain);
    pthread_mutex_unlock(&page->swapping);
    return result;
}
