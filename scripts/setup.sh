#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# setup.sh JOB: installs the Debian packages that the job needs and lacks.
set -euo pipefail

build=(make gcc libc6-dev clang bpftool libbpf-dev libelf-dev libdw-dev libcapstone-dev libinih-dev
	libstb-dev libxxhash-dev libyajl-dev libutf8proc-dev libprotobuf-c-dev protobuf-c-compiler
	libiberty-dev libtraceevent-dev libncurses-dev opencl-c-headers zlib1g-dev libbz2-dev libdeflate-dev)
demo=("${build[@]}" g++ libarmnn-dev libarmnn-cpuref-backend22 libarmnntfliteparser-dev
	ocl-icd-opencl-dev pocl-opencl-icd libopencv-dnn-dev)
guest=(qemu-system-x86 busybox-static cpio kmod xz-utils)

case ${1-} in
build) wanted=("${build[@]}") ;;
deb) wanted=("${build[@]}" dpkg-dev) ;;
demo) wanted=("${demo[@]}") ;;
demo-npu) wanted=("${build[@]}" "${guest[@]}") ;;
fresh-debian) wanted=(debootstrap git) ;;
fuzz) wanted=("${demo[@]}" libclang-rt-dev lld) ;;
bench) wanted=("${demo[@]}" bpftrace uftrace time python3-pip curl ca-certificates) ;;
test | test-vm)
	command -v micromamba > /dev/null || {
		echo "$0: the tests take llama.cpp from conda-forge with micromamba, which Debian lacks." \
			"Put that one program in /usr/local/bin, where sudo finds it: see https://mamba.readthedocs.io" >&2
		exit 1
	}
	wanted=("${demo[@]}" "${guest[@]}" bats strace libcmocka-dev libseccomp-dev libjemalloc2 libunwind8 jq sudo procps
		python3-pyarmnn python3-venv python3-pip nodejs unzip clblast-tests clpeak musl
		clang-format clang-tidy shellcheck mypy sparse perl linux-perf qemu-system-arm
		gcc-aarch64-linux-gnu g++-aarch64-linux-gnu libc6-dev-arm64-cross device-tree-compiler lld curl ca-certificates
		libblas-dev libvulkan1 tmux git dpkg-dev bash-completion groff-base e2fsprogs)
	;;
*)
	echo "usage: $0 build|deb|demo|demo-npu|test|test-vm|bench|fresh-debian|fuzz" >&2
	exit 2
	;;
esac

missing=()
for package in "${wanted[@]}"; do
	[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>&1) == installed ]] ||
		missing+=("$package")
done
((${#missing[@]})) || exit 0
if ((EUID)); then
	echo "$0: run this with sudo, to install: ${missing[*]}" >&2
	exit 1
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
