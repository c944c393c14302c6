/* What each HTTP path answers. All of it comes from the last sample: a request reads nothing. */
#include "daemon.h"

#include <nodelag/json.h>
#include <nodelag/prometheus.h>
#include <nodelag/text.h>

static void serve_metrics(struct daemon *daemon, struct http_reply *reply)
{
    reply->content_type = PROMETHEUS_CONTENT_TYPE;
    buffer_reserve(&reply->body, daemon->metrics_bytes + 1024);
    prometheus_write(&reply->body, &sampler_window(daemon->sampler)->after, &daemon->tracker.report);
    daemon->metrics_bytes = reply->body.length;
}

static void serve_json(struct http_reply *reply, json_object *document)
{
    reply->content_type = "application/json";
    buffer_printf(&reply->body, "%s\n", json_text(document));
    json_object_put(document);
}

static void serve_text(struct http_reply *reply, unsigned status, const char *text)
{
    reply->status = status;
    buffer_add_text(&reply->body, text);
}

void routes_serve(const char *path, struct http_reply *reply, void *context)
{
    struct daemon *daemon = context;
    if (text_equal(path, "/metrics"))
        serve_metrics(daemon, reply);
    else if (text_equal(path, "/v1/status"))
        serve_json(reply, json_of_report(&daemon->tracker.report, AUDIENCE_PUBLIC));
    else if (text_equal(path, "/healthz") && daemon_is_healthy(daemon))
        serve_text(reply, 200, "ok\n");
    else if (text_equal(path, "/healthz"))
        serve_text(reply, 503, "Sampling has stalled.\n");
    else
        serve_text(reply, text_equal(path, "/") ? 200 : 404,
                   "nodelagd serves /metrics, /healthz and /v1/status.\n");
}
