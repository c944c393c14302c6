# shellcheck shell=bash
# For LBNL Node Health Check. Copy this to /etc/nhc/scripts, and add a line to nhc.conf:
#   * || check_nodelag

# Only a listed finding fails the check, with the finding as NHC's reason. A missing nodelag does not.
check_nodelag() {
    local line status=0
    line=$("@nodelag@" hook health --scheduler nhc) || status=$?
    if ((status == 2)); then
        die 1 "$line"
        return 1
    fi
}
