#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck disable=SC2154
load helpers
load search

VARIANTS=(gcc-pie gcc-fixed gcc-static gcc-relr gcc-shared clang-pie clang-fixed clang-relr)

probes() {
	XDG_CACHE_HOME=$PWD/cache inftrace probes "$@"
}

found_in() {
	probes --runtime-file "$DESCRIPTION" "$1" | found_functions
}

# describe LINE...: writes own.ini.
describe() {
	printf '%s\n' '[runtime]' 'name = own' "$@" > own.ini
}

# overwrite FILE OFFSET TEXT
overwrite() {
	printf %s "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# Only a large file is cached.
make_large() {
	strip -o app "$W/hidden-gcc-pie"
	truncate -s 5M app
	truth=$(truth_of "$W/hidden-gcc-pie")
}

# After this, only the cache knows where has_both() is.
spoil_string() {
	overwrite app "$(grep -abo 'second marker' app | cut -d: -f1)" X
}

@test "vtables and strings find what nm does, with each compiler and kind of relocation" {
	has .relr.dyn "$(readelf -S "$W/hidden-gcc-relr")"
	has .relr.dyn "$(readelf -S "$W/hidden-clang-relr")"
	has has_cold_part.cold "$(nm "$W/hidden-gcc-pie")"
	is 1 "$(grep -ao 'shared ending' "$W/hidden-gcc-pie" | wc -l)"
	for variant in "${VARIANTS[@]}"; do
		echo "$variant"
		strip -o app "$W/hidden-$variant"
		is 11 "$(truth_of "$W/hidden-$variant" | wc -l)"
		is "$(truth_of "$W/hidden-$variant")" "$(found_in app)"
	done
}

@test "a table of names is found in each form, and ends where the next begins" {
	for variant in "${VARIANTS[@]}"; do
		strip -o app "$W/hidden-$variant"
		run -0 probes --runtime-file "$DESCRIPTION" app
		has "[names pointers] has 5 entries, from pIdle to pScale" "$output"
		has "[names offsets] has 3 entries, from oIdle to oPool" "$output"
		has "[names packed] has 4 entries, from sIdle to sScale" "$output"
		[[ $variant == gcc-* ]] || has "[names compiled] has 5 entries, from cIdle to cLast" "$output"
	done
}

@test "a stripped program is recorded, with names from its own table" {
	strip -o app "$W/hidden-clang-pie"
	same_as_untraced --runtime-file "$DESCRIPTION" -- ./app
	is "3 ok" "$(statuses)"
	is '["pIdle","pSum",null,"pPool","pScale",null]' "$(inferences '.[0].layers | map(.type)')"
}

@test "a file borrows a table from another of the process" {
	describe '[inference]' 'symbol = infer_with_gap' '[names packed]' 'starts = "sIdle" "sSum"'
	cp "$W/control-O2" app
	cp "$W/hidden-gcc-shared" libplugin.so
	run -0 probes --runtime-file own.ini ./app
	has "from sIdle to sScale, in another file" "$output"
}

@test "probes says how each function was found, and why another was not" {
	describe '[inference a]' 'refers = "first marker"' '[layer b]' 'vtable = Plain 0' \
		'[layer decoy]' 'refers = "decoy marker"' '[layer absent]' 'refers = "no such marker"' \
		'[layer apart]' 'refers = "second marker" "warm marker"' '[layer class]' 'vtable = net::Conv 0' \
		'[layer beyond]' 'vtable = net::steps::Conv 7' '[layer pure]' 'vtable = net::steps::Step 2' \
		'[layer symbol]' 'symbol = has_whole'
	strip -o app "$W/hidden-gcc-shared"
	run -0 probes --runtime-file own.ini app
	is 2 "$(grep -c 'inference .* strings ' <<< "$output")"
	is 1 "$(grep -c 'layer .* vtable .* b$' <<< "$output")"
	has "decoding does not confirm" "$(grep -F '[layer decoy]' <<< "$output")"
	has "no file holds its strings" "$(grep -F '[layer absent]' <<< "$output")"
	has "refers to all of its strings" "$(grep -F '[layer apart]' <<< "$output")"
	has "no file has the RTTI" "$(grep -F '[layer class]' <<< "$output")"
	has "no function in that slot" "$(grep -F '[layer beyond]' <<< "$output")"
	has "pure virtual" "$(grep -F '[layer pure]' <<< "$output")"
	has "no symbol matches" "$(grep -F '[layer symbol]' <<< "$output")"
}

@test "contains keeps a description from other files, and one that finds nothing is an error" {
	describe 'contains = not in the file' '[inference]' 'refers = "first marker"' 'symbol = has_whole' 'vtable = Plain 0'
	run -1 probes --runtime-file own.ini "$W/hidden-gcc-pie"
	has "no function of own was found" "$output"
	has "'contains' text" "$output"
}

@test "a user's description takes a function from a built-in one" {
	describe '[driver]' 'symbol = armnn::Runtime::EnqueueWorkload'
	run -0 probes --runtime-file own.ini "$W/armnn_app"
	is "driver own" "$(awk '/Runtime::EnqueueWorkload$/ { print $1, $2 }' <<< "$output")"
}

@test "a linked debug file gives symbols, unless it is of another build" {
	objcopy --only-keep-debug "$W/hidden-gcc-pie" app.debug
	objcopy --strip-all --add-gnu-debuglink app.debug "$W/hidden-gcc-pie" app
	address=$(nm app.debug | sed -En 's/^0*(.*) t has_whole$/0x\1/p')
	has "$address debug file" "$(probes --layer has_whole app | tr -s ' ')"
	mkdir .debug
	mv app.debug .debug
	has "$address debug file" "$(probes --layer has_whole app | tr -s ' ')"
	objcopy --only-keep-debug "$W/hidden-gcc-relr" .debug/app.debug
	run -1 probes --layer has_whole app
}

@test "a debug file is found by build id, unless it is a stranger's" {
	needs_root
	strip -o app "$W/hidden-gcc-pie"
	id=$(readelf -n app | awk '/Build ID/ { print $3 }')
	mkdir -p "root/debug/.build-id/${id:0:2}" /usr/lib/debug
	objcopy --only-keep-debug "$W/hidden-gcc-pie" "root/debug/.build-id/${id:0:2}/${id:2}.debug"
	# shellcheck disable=SC2016
	installed=(unshare --mount sh -c 'mount --bind root/debug /usr/lib/debug && exec "$@"' sh)
	run -0 "${installed[@]}" "$INFTRACE" probes --layer has_whole app
	has "debug file" "$output"
	chown -R nobody root
	run -1 "${installed[@]}" "$INFTRACE" probes --layer has_whole app
}

@test "a large file's search is kept by build id, and a small one's is not" {
	make_large
	is "$truth" "$(found_in app)"
	before=$(ls cache/inftrace)
	found_in "$W/hidden-gcc-relr"
	spoil_string
	cp app copy
	is "$truth" "$(found_in copy)"
	is "$before" "$(ls cache/inftrace)"
	has "from pIdle to pScale" "$(probes --runtime-file "$DESCRIPTION" copy)"
	rm -r cache
	is "$(grep -v has_both <<< "$truth")" "$(found_in copy)"
}

@test "the cache does not outlive a change of rules, code, debug file, or a file with no build id" {
	make_large
	for marker in first second; do
		describe '[inference]' "refers = \"$marker marker\""
		probes --runtime-file own.ini app | grep -c ' strings ' >> counts
	done
	is "2 1" "$(xargs < counts)"

	is "$truth" "$(found_in app)"
	overwrite app $(($(awk '/has_both/ { print $1 }' <<< "$truth"))) $'\xc3'
	is "$(grep -v has_both <<< "$truth")" "$(found_in app)"

	objcopy --strip-all --remove-section .note.gnu.build-id "$W/hidden-gcc-pie" app
	truncate -s 5M app
	is "$truth" "$(found_in app)"
	spoil_string
	is "$(grep -v has_both <<< "$truth")" "$(found_in app)"

	objcopy --only-keep-debug "$W/hidden-gcc-pie" app.debug
	objcopy --strip-all --add-gnu-debuglink app.debug "$W/hidden-gcc-pie" app
	truncate -s 5M app
	run -0 probes --layer has_whole app
	rm app.debug
	run -1 probes --layer has_whole app
}

@test "a damaged cache is harmless, and a full one drops its oldest" {
	make_large
	found_in app
	entry=$(grep -l sScale cache/inftrace/*)
	overwrite "$entry" "$(grep -abo sScale "$entry" | cut -d: -f1)" X
	has "from sIdle to sScale" "$(probes --runtime-file "$DESCRIPTION" app)"
	truncate -s 100 cache/inftrace/*
	is "$truth" "$(found_in app)"
	truncate -s 0 cache/inftrace/*
	seq -f 'cache/inftrace/%032g' 300 | xargs touch -d yesterday
	is "$truth" "$(found_in app)"
	is 256 "$(find cache/inftrace -type f | wc -l)"
	spoil_string
	is "$truth" "$(found_in app)"
}

@test "a cache that another user could change is neither read nor written" {
	needs_root
	for change in "chown nobody cache" "chown nobody cache/inftrace" "chmod o+w cache" \
		"chmod 1777 cache/inftrace" "mv cache/inftrace moved; ln -s ../moved cache/inftrace"; do
		echo "$change"
		rm -rf cache
		make_large
		found_in app
		spoil_string
		eval "$change"
		is "$(grep -v has_both <<< "$truth")" "$(found_in app)"
		rm cache/inftrace/*
		found_in app
		is "" "$(ls cache/inftrace/)"
	done
}

@test "a damaged file does not crash the search" {
	python3 - "$W"/hidden-{gcc-relr,gcc-shared,clang-fixed} <<- 'END'
		import random, sys
		random.seed(1)
		for number in range(45):
		    data = bytearray(open(sys.argv[1 + number % 3], "rb").read())
		    for _ in range(60):
		        data[random.randrange(64, len(data))] = random.choice((0, 1, 0x7F, 0xFF))
		    open(f"damaged{number}", "wb").write(data)
	END
	for file in damaged*; do
		run probes --runtime-file "$DESCRIPTION" "$file"
		((status <= 1))
		is "" "$(grep -A12 -E "Sanitizer|runtime error" <<< "$output")"
	done
}
