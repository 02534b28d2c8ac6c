#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: tests/torch/guest.sh PREFIX quick|long|demo
# The part of tests/torch/run that is in the guest.
. tests/rig/fabric.sh
. tests/rig/dilate.sh
. tests/rig/tap.sh

prefix=$1
[[ -e $prefix ]] || { mkdir -p "${prefix%/*}" && ln -s "/host$prefix" "$prefix"; }
export PATH=$PATH:$prefix/bin PYTHONPATH=$PWD/build/torch/site:$PWD/examples
export OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=eth0

# Emulated vector instructions are slower than plain ones.
export ATEN_CPU_CAPABILITY=default

# Bare acknowledgements are left out, since a late one may follow a rendezvous.
count_tcp() {
	on "$1" nft -f - <<-EOF
		table inet tcp_bytes {
			counter sent {}
			chain out {
				type filter hook output priority 0
				meta l4proto != tcp return
				oifname "lo" return
				tcp flags & psh == 0 meta length < 100 return
				counter name sent
			}
		}
	EOF
}

# PyTorch's store warns of each peer whose name it cannot find in this form.
name_mapped_addresses() {
	local lines

	lines=$(sed -n 's/^10\./::ffff:&/p' /etc/hosts) && echo "$lines" >>/etc/hosts
}

if [[ $2 == demo ]]; then
	must fabric_standard
	name_mapped_addresses
	must dilate 0
	exec "$prefix/bin/python3" tests/torch/demo.py
fi
must fabric_wire hosts=4
name_mapped_addresses
for n in 0 1 2 3; do
	must count_tcp "node$n"
done
HOMA_TORCH_FORM=$2 exec "$prefix/bin/python3" tests/torch/suite_main.py
