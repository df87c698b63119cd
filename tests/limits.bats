#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Input past a limit is refused, or cut and counted, in little memory and time.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load helpers

ROUGH=("${OWN[@]:0:4}")

# inftrace, with 768 MiB of address space and 10 s of CPU time.
capped() {
	prlimit --as=$((768 << 20)) --cpu=10 "$INFTRACE" "$@"
}

@test "calls that nest too deep are left out and counted, and every command reads the rest" {
	needs_root
	capped record -q --ring-size 32M "${ROUGH[@]}" -- "$W/rough" deep 50000 > out
	is "2 50000" "$(xargs < out)"
	is '[["ok",1023],["ok",2]]' "$(inferences 'map([.status, (.layers | length)])')"
	has "$((50000 - 1023)) calls were nested more than 1024 deep" "$(report .notes)"
	for command in report timeline "explain -i 1" "export -o -"{," --format "{chrome,armnn}}; do
		# shellcheck disable=SC2086
		capped $command > /dev/null
	done
	capped record -q --ring-size 32M --inference own_layer -- "$W/rough" deep 50000 > /dev/null
	is "3 ok" "$(statuses)"
}

@test "a long name is cut at 1,023 bytes" {
	needs_root
	touch go resumed
	head -c 4000 /dev/zero | tr '\0' n > names
	capped record -q --runtime-file "$TESTS/workloads/rough.ini" -- "$W/rough" mapped 1
	is 1023 "$(inferences '.[0].layers[0].name | length')"
}

@test "past 8,192 threads every inference is still timed, and some have no thread states" {
	touch go
	record -q "${ROUGH[@]}" -- "$W/rough" crowd 8500
	is '[8500,true]' "$(capped report --json | jq -c '.inferences[0] | [.count, .thread_samples <= 8192]')"
}

@test "too many probes are refused at the start, and noted for a file that comes later" {
	needs_root
	seq 17000 | awk '{ printf ".globl f%d; .type f%d, @function; f%d: push %%rbx; pop %%rbx; ret; .size f%d, 3\n",
		$1, $1, $1, $1 }' | cc -shared -nostdlib -z noexecstack -x assembler -o libmany.so -
	run -1 capped record --layer './libmany.so:f*' -- touch ran
	has "its 34000 sites would pass the limit of 32767" "$output"
	[[ ! -e ran ]]
	run -0 capped record "${ROUGH[@]}" --layer 'libmany:f*' --env "LD_PRELOAD=$PWD/libmany.so" -- "$W/rough" plain
	has "its 34000 sites would pass the limit of 32767" "$output"
	is "1 ok" "$(statuses)"
}

# refuses PART: of the message for the sections on stdin.
refuses() {
	cat <(printf '[runtime]\nname = x\n') - > big.ini
	run -1 capped probes --runtime-file big.ini "$W/rough"
	has "$1" "$output"
}

@test "a description that has too much of anything is refused, at the line" {
	seq 200000 | sed 's/^/# /' | refuses "at most 1 MB"
	printf '[layer]\nsymbol = %0200d\n' 0 | refuses "big.ini:4: this line is longer than 190 bytes"
	yes '[layer]' | head -n 50000 | refuses "big.ini:1002: a description has at most 1000 sections"
	seq 900 | sed 's/.*/[names t&]\n65535 = x/' | refuses "big.ini:131: a description has at most 64 tables"
	seq 60000 | sed 's/.*/symbol=*&*/; 1i [layer]' | refuses "at most 4096 keys"
	yes 'type_pattern = (.{0,250})' | head -n 4000 | sed '1i [layer]' | refuses "at most 64 type_pattern"
	printf '[layer]\ntype_pattern = (a{99}){99}\n' | refuses "big.ini:4: this pattern repeats too much"
	printf '[layer]\ntype_pattern = (a*)\\1\n' | refuses "cannot refer back"
}

# poke OFFSET BYTES: into the file "vast".
poke() {
	printf '%b' "$2" | dd of=vast bs=1 seek="$1" conv=notrunc status=none
}

@test "an ELF file with vast tables is refused, and one that is only long is not" {
	local headers symbols

	headers=$(readelf -h "$W/rough" | awk '/Start of section headers/ { print $5 }')
	symbols=$(readelf -SW "$W/rough" | grep -oP '\d+(?=\] \.symtab)')
	cp "$W/rough" vast
	truncate -s 64G vast
	capped probes "${ROUGH[@]}" ./vast > /dev/null

	poke $((headers + 64 * symbols + 36)) '\x08'
	run -1 capped probes "${ROUGH[@]}" ./vast
	has "cannot read ./vast: File too large" "$output"
	needs_root
	run -0 capped record "${ROUGH[@]}" -- ./vast plain
	has "vast, so it is not probed: File too large" "$output"

	cp "$W/rough" vast
	truncate -s 64G vast
	poke 60 '\0\0'
	poke $((headers + 35)) '\x10'
	run -1 capped probes "${ROUGH[@]}" ./vast
	has "cannot read ./vast: File too large" "$output"
}
