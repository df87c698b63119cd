#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# kill -9 of inftrace at any moment. SEED=N moves the moments.
# shellcheck disable=SC2016,SC2154
load helpers

KILLS=200
LANES=4
RULES=("${OWN[@]}" --runtime-file "$TESTS/workloads/hooked.ini" --ring-size 1M)
WAYS=("" --no-agent --agent-only "--max-size 1M" "")
export POCL_DEVICES=basic

# Loading, forks, execs, threads and stubs, with a line of output between any two.
SCRIPT='echo; "$0/lifecycle" seccomp 2; "$0/hooked" forking 400; "$0/hooked" throwing 300
	"$0/rough-shared" storm 4; echo $?'
OPENCL_SCRIPT='echo; "$0/opencl_app" burst 100; echo $?; "$0/hooked" plain; echo $?'

# kill_at NAME SCRIPT LINES SECONDS RECORD_OPTION...: kills that long after that many lines of output.
kill_at() {
	local output recorder line

	exec {output}< <(exec "$INFTRACE" record -q "${RULES[@]}" "${@:5}" -o "$1.data" -- sh -c "$2" "$W" 2>&1)
	recorder=$!
	for ((i = 0; i < $3; i++)); do
		IFS= read -r -u "$output" line && echo "$line"
	done > "$1.out"
	sleep "$4"
	kill -KILL "$recorder" 2> /dev/null || true
	# A hold that missed the recorder's death would last 10 s.
	timeout 8 cat <&"$output" >> "$1.out" || echo held >> "$1.out"
	exec {output}<&-
}

# One kill in five comes as inftrace starts, and so perhaps before the command does.
run_lane() {
	RANDOM=$((${SEED:-1} * LANES + $1))
	for ((kill = $1; kill < KILLS; kill += LANES)); do
		local way=$((kill % 5)) script=$SCRIPT expected=plain.out lines delay

		((way < 4)) || script=$OPENCL_SCRIPT expected=opencl.out
		lines=$((RANDOM % 5 ? 1 + RANDOM % $(wc -l < $expected) : 0))
		printf -v delay 0.%06d $((RANDOM * (lines ? (way < 4 ? 4 : 60) : 200) / 33))
		# shellcheck disable=SC2086
		kill_at $kill "$script" $lines "$delay" ${WAYS[way]}
		if [[ -s $kill.out ]] || ((lines)); then
			diff $expected $kill.out || ! echo "kill $kill: '${WAYS[way]}', $delay s after line $lines"
		fi
		[[ ! -s $kill.data ]] || inftrace report --json $kill.data > $kill.json 2> $kill.error ||
			grep -q "no part of it is whole" $kill.error
	done
}

@test "after kill -9 at any of 200 moments, the target gives its own results and the capture opens" {
	needs_root
	touch go resumed
	sh -c "$SCRIPT" "$W" > plain.out
	sh -c "$OPENCL_SCRIPT" "$W" > opencl.out
	for ((lane = 0; lane < LANES; lane++)); do
		start run_lane $lane
	done
	for pid in "${started[@]}"; do
		wait "$pid"
	done
	is '[0]' "$(jq -sc 'map(.damaged_chunks) | unique' ./*.json)"
	is true "$(jq -s 'any(.truncated and .inferences != [])' ./*.json)"
	is '[0]' "$(jq -sc 'map(.inferences[] | select(.runtime == "hooked") | .without_layers) | unique' ./*.json)"
}
