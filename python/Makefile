# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Installs the package in build/python, for the tests and benchmarks. Users have pip.
SITE := ../build/python
SOURCES := pyproject.toml setup.py $(wildcard homa/*.* homa/_torch/*.py ../include/uapi/linux/*.h) \
	$(wildcard ../lib/*.[ch] ../collectives/*.[ch] ../network/*.[ch])

.PHONY: all clean

all: $(SITE)/homa/py.typed
	@:

$(SITE)/homa/py.typed: $(SOURCES)
	rm -rf $(SITE) build/lib.*/homa/*.py* build/lib.*/homa/_torch
	/usr/bin/python3 -m pip install --quiet --no-index --no-build-isolation \
		--root-user-action=ignore --target $(SITE) .

clean:
	rm -rf build dist homa.egg-info libhoma LICENSE.* $(SITE)
