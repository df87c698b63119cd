#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Large captures: memory stays bounded, and each short cut gives what a full read does.
# shellcheck disable=SC2016
load helpers

# Runs inftrace with that many megabytes to allocate.
within() {
	(ulimit -d $(($1 * 1024)) && "$INFTRACE" "${@:2}")
}

@test "a thousand inferences at once take little memory, and keep their thread states" {
	"$W/big_capture" spans=150000 threads=1000 states=1 layers=50 > inftrace.data
	is true "$(within 48 report --json | jq '.inferences[0] | .count > 2000 and .thread_samples == .count')"
	within 48 explain > /dev/null
	within 48 diff inftrace.data inftrace.data > /dev/null
	is true "$(within 48 timeline --slowest 1 --json | jq '(.thread_ns | add) == .duration_ns and .thread_ns.runnable > 0')"
}

@test "an inference that never ends is not held, and an export still has all of it" {
	local count

	"$W/big_capture" spans=1400000 endless=1 > inftrace.data
	count=$(within 32 report --json | jq '.inferences[0].count')
	within 32 explain > /dev/null
	within 32 timeline --slowest 1 > /dev/null
	within 32 timeline -i 7000 > /dev/null
	within 32 export --format chrome -o - | grep -Eo '"cat":"[il]|"status":"incomplete"' > seen
	is "$((count + 1)) 1" "$(grep -c '"i$' seen) $(grep -c incomplete seen)"
	# It has had as many turns as the other thread, but for that one's last inference.
	is 0 $((($(grep -c '"l$' seen) - 2 * 99 * count + 99) / 100))
}

@test "a huge inference that ends keeps every layer" {
	awk 'BEGIN { print "label name=net\nlabel name=step\nthread pid=1,tid=1\nbegin at=1,label=1"
		for (t = 10; t <= 2500000; t += 10) print "layer at=" t ",until=" t + 7 ",label=2"
		print "end at=" t }' | "$W/write_capture" > inftrace.data
	is '[250000,1750000]' "$(report '.layers[0] | [.count, .sum_ns]')"
	is 250000 "$(inftrace timeline --json | grep -o '"position"' | wc -l)"
}

@test "seeking finds what a full read does, also among damage and in a bounded capture" {
	local seed=${SEED:-1} ids

	for shape in "threads=9 models=3" "threads=2 flight=1048576"; do
		# shellcheck disable=SC2086
		"$W/big_capture" spans=60000 layers=12 states=1 extras=1 seed="$seed" $shape > inftrace.data
		dd if=/dev/zero of=inftrace.data bs=1 seek=900000 count=50 conv=notrunc status=none
		inftrace timeline --json > all 2> /dev/null
		ids=$(cut -d, -f1 all | cut -d: -f2 | awk -v seed="$seed" 'BEGIN { srand(seed) }
			NR == 1 || rand() < 0.004 { print } END { print }')
		for id in $ids; do
			is "$(grep "^{\"id\":$id," all)" "$(inftrace timeline --json -i "$id" 2> /dev/null)"
		done
	done
}

@test "a seek is not misled by chunks that a faulty copy repeated" {
	"$W/big_capture" spans=100000 > whole
	{ cat whole && for _ in {1..8}; do head -c 400000 whole; done; } > inftrace.data
	for id in 300 600 900; do
		is "$(inftrace timeline --json -i $id whole)" "$(inftrace timeline --json -i $id 2> /dev/null)"
	done
}

@test "a driver call that outlasts tens of thousands of others is found, and so is each of those" {
	awk 'BEGIN { print "label name=net\nlabel name=serve\nthread pid=1,tid=1\nenter at=1,label=2\nbegin at=2,label=1\nend at=3\nthread pid=1,tid=2"
		for (t = 10; t <= 400000; t += 10) print "enter at=" t ",label=2\nbegin at=" t + 1 ",label=1\nend at=" t + 3 "\nleave at=" t + 7
		print "thread pid=1,tid=1\nleave at=500001" }' | "$W/write_capture" > inftrace.data
	is "1 500000 40000 7" "$(inftrace timeline --json | grep -Po '"driver_ns":\K\w+' | uniq -c | xargs)"
}

@test "Arm NN's format keeps its times in a temporary file, and says if it cannot" {
	"$W/big_capture" spans=2000000 layers=4 > inftrace.data
	TMPDIR=$PWD within 48 export --format armnn -o - | grep -m1 -A500000 '(Stop)_#6' | grep -Eo '^\s+[0-9.]+' | tr -d '.\t' > stops
	is "$(report '.inferences[0].count')" "$(wc -l < stops)"
	for id in 1 123456 400000; do
		is "$(inftrace timeline --json -i $id | jq '.layers[3] | .start_ns + .duration_ns')" "$(sed -n ${id}p stops)"
	done
	is "inftrace.data stops" "$(echo *)"
	TMPDIR=$PWD/none run -1 inftrace export --format armnn -o profile.json
	has "Name a folder with room in TMPDIR" "$output"
	[[ ! -e profile.json ]]
}

@test "diff pairs hundreds of models that all changed, in little memory" {
	"$W/big_capture" spans=300000 models=400 layers=20 states=1 > old
	"$W/big_capture" spans=300000 models=400 layers=20 states=1 changed=1 seed=2 > new
	within 48 diff --json old new > diff.json
	is '[400,400,400]' "$(jq -c '[(.changes | map(select(.kind == "model")) | length), (.added | length), (.removed | length)]' diff.json)"
}

@test "explain -i samples a huge capture, says so, and comes close to the exact median" {
	"$W/big_capture" spans=16000000 threads=4 models=2 > inftrace.data
	run -0 inftrace explain -i 100000
	has "--exact reads the whole" "$output"
	is '[true,null,true,true]' "$({ inftrace explain -i 100000 --json; inftrace explain -i 100000 --json --exact; } |
		jq -sc '[.[].sampled, .[0].compared < .[1].compared / 10, (.[0].median_ns / .[1].median_ns - 1 | fabs) < 0.02]')"
}
