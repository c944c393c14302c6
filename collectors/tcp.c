/* TCP's loss counters, from a network namespace's snmp and netstat files. */
#include <nodelag/collector.h>

#include <string.h>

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

static int collect(struct collection *collection)
{
    static const char *const files[] = {"snmp", "netstat"};
    int status = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
        const char *text;
        status = reader_poll(collection->reader, &text, "proc/net/%s", files[i]);
        if (status == 0)
            tcp_parse(text, sample_add(collection->sample, TABLE_TCP, 0, NULL));
    }
    return status;
}

const struct collector collector_tcp = {
    .name = "tcp",
    .tables = TABLE_BIT(TABLE_TCP),
    .collect = collect,
};
