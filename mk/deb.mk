# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

.PHONY: deb test-packages

# Builds in a copy, since packaging starts by cleaning the tree.
deb:
	@dpkg-checkbuilddeps || { \
		echo "Install what the packages need: sudo apt build-dep ./"; \
		exit 1; } >&2
	rm -rf build/deb
	mkdir -p build/deb/source
	tar -c --exclude=build --exclude=__pycache__ * | tar -xC build/deb/source
	cd build/deb/source && env -u MAKEFLAGS -u MAKELEVEL \
		dpkg-buildpackage --build=binary --no-sign
	rm -rf build/deb/source
	@ls build/deb/*.deb

test-packages:
	@tests/rig/install guest tools deb python test-packages
	@$(MAKE) deb
	tests/packages/run
