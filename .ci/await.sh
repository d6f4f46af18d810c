# Usage: await WHAT COMMAND...
await() {
    local deadline=$((SECONDS + 60))
    until "${@:2}" >/dev/null 2>&1; do
        if ((SECONDS > deadline)); then
            echo "gave up waiting for $1" >&2
            return 1
        fi
        sleep 0.2
    done
}
