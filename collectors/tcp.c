/* TCP's loss counters, from a network namespace's snmp and netstat files. */
#include <nodelag/collector.h>

#include <string.h>

#define MOST_RESTS 11 /* in a row, in case a kernel counts a timer that sent nothing */

struct state {
    char tcp_values[320];
    struct tcp last;
    unsigned rests_left;
};

#define KEY(name, field) SCAN_KEY(name, struct tcp, field, KEY_PLAIN)

static const struct scan_key keys[] = {
    KEY("OutRequests", ip_out_requests),
    KEY("OutTransmits", ip_out_transmits),
    KEY("InSegs", in_segments),
    KEY("OutSegs", out_segments),
    KEY("RetransSegs", retransmitted_segments),
    KEY("TCPTimeouts", timeouts),
    KEY("TCPSpuriousRTOs", spurious_timeouts),
    KEY("TCPSynRetrans", syn_retransmits),
    KEY("TCPAbortOnTimeout", aborts_on_timeout),
    KEY("TCPLossProbes", loss_probes),
    KEY("TCPLossProbeRecovery", loss_probe_recoveries),
    KEY("TCPFastRetrans", fast_retransmits),
    KEY("TCPDSACKRecv", dsacks_received),
};

/* Each protocol has a line of names and then a line of values, both opening with its own name. */
void tcp_parse(const char *text, struct tcp *tcp)
{
    FOR_EACH_LINE(names, text) {
        struct word protocol = scan_word(&names);
        if (!word_is(protocol, "Ip:") && !word_is(protocol, "Tcp:") && !word_is(protocol, "TcpExt:"))
            continue;
        const char *values = scan_next_line(names);
        if (!values || strncmp(values, protocol.start, protocol.length) != 0)
            continue;

        scan_skip(&values, 1);
        for (struct word name; (name = scan_word(&names)).length > 0;) {
            const struct scan_key *key = scan_find_key(keys, ARRAY_LENGTH(keys), name);
            if (key)
                *row_value(tcp, key->offset) = scan_number(&values);
            else
                scan_skip(&values, 1);
        }
        names = values;
    }
}

/* All of a protocol's counters as the kernel wrote them, or nothing. */
static struct word values_of(const char *text, const char *opening)
{
    const char *names = strstr(text, opening), *values = names ? strstr(names + 1, opening) : NULL;
    return values ? (struct word){values, strcspn(values + 1, "\n") + 1} : (struct word){"", 0};
}

/* Whether TCP has done nothing since the last call, so that netstat, the costliest file, cannot have changed.
 */
static bool has_rested(struct state *state, const char *snmp)
{
    struct word values = values_of(snmp, "\nTcp:");
    if (values.length > 0 && word_is(values, state->tcp_values))
        return true;
    size_t length = values.length < sizeof state->tcp_values ? values.length : 0;
    memcpy(state->tcp_values, values.start, length);
    state->tcp_values[length] = '\0';
    return false;
}

static int collect(struct collection *collection)
{
    struct state *state = collection->state;
    const char *text;
    if (reader_poll(collection->reader, &text, "proc/net/snmp") == 0) {
        bool may_keep = has_rested(state, text) && state->rests_left > 0 && !collection->thorough;
        struct tcp *tcp = sample_add(collection->sample, TABLE_TCP, 0, NULL);
        if (may_keep)
            *tcp = state->last;
        tcp_parse(text, tcp);
        state->rests_left -= may_keep;
        if (may_keep)
            return 0;
    }
    int status = reader_poll(collection->reader, &text, "proc/net/netstat");
    if (status == 0)
        tcp_parse(text, sample_add(collection->sample, TABLE_TCP, 0, NULL));
    state->last = *(const struct tcp *)sample_only(collection->sample, TABLE_TCP);
    state->rests_left = status == 0 ? MOST_RESTS : 0;
    return status;
}

const struct collector collector_tcp = {
    .name = "tcp",
    .tables = TABLE_BIT(TABLE_TCP),
    .collect = collect,
    .state_size = sizeof(struct state),
};
