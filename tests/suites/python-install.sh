#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# pip installs the package from a copy of the source, which is then deleted.
# guest: none
# shellcheck disable=SC2317
. tests/rig/tap.sh

work=$PWD/build/python-install-test
python=/usr/bin/python3
export CFLAGS='-O0 -g0'

commit_source() {
	mkdir -p "$work/source"
	git ls-files -z --cached --others --exclude-standard |
		tar -c --null -T - --ignore-failed-read | tar -xC "$work/source"
	git -C "$work/source" init -q && git -C "$work/source" add . &&
		git -C "$work/source" -c user.name=test -c user.email=test@example.org \
			commit -qm source
}

# pip_installs NAME WHAT
pip_installs() {
	"$python" -m pip install --no-index --no-build-isolation --no-cache-dir \
		--target "$work/$1" "$2"
}

has_types() { ls "$work"/wheel/homa/{py.typed,_core.pyi}; }
has_licences() { grep -rl 'GNU GENERAL PUBLIC LICENSE' "$work"/wheel/*.dist-info; }

keeps_libhoma_to_itself() {
	nm -D "$work"/wheel/homa/*.so >"$work/symbols" &&
		grep PyInit "$work/symbols" && ! grep ' homa_' "$work/symbols"
}

has_the_backend() {
	grep -x 'homa = homa._torch:register' "$work"/wheel/*.dist-info/entry_points.txt &&
		ls "$work"/wheel/homa/_torch/__init__.py &&
		PYTHONPATH=$work/wheel "$python" -c 'import homa._collectives'
}

runs_the_readme() {
	# shellcheck disable=SC2016
	sed -n '/^```python$/,/^```$/{/^```/d; p}' README.md >"$work/readme.py"
	# shellcheck disable=SC2016
	tests/rig/guest --cpus 1 -- env -C / bash -exc '
		for site in wheel git; do
			[[ $(PYTHONPATH=$0/$site python3 "$0/readme.py") == "$1" ]]
		done
	' "$work" "b'HELLO'"
}

rm -rf "$work"
must commit_source
check "it installs from a git URL" \
	pip_installs git "git+file://$work/source#subdirectory=python"
check "it makes an sdist, and a wheel from that" \
	"$python" -m build --no-isolation --outdir "$work/dist" "$work/source/python"
rm -rf "$work/source"
check "it installs from the wheel" pip_installs wheel "$work"/dist/*.whl
check "with its type hints" has_types
check "its licences" has_licences
check "its backend for PyTorch, which it does not need" has_the_backend
check "and a libhoma that it neither needs nor exports" keeps_libhoma_to_itself
check "the README's example runs on both, from elsewhere" runs_the_readme
rm -rf "$work"
finish
