// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A packet-level simulation of many hosts, each of which runs the module's policy units. */
#include <err.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"
#include "events.h"
#include "fabric.h"
#include "load.h"
#include "transport.h"

static FILE *create(const char *name)
{
	FILE *file = fopen(name, "w");

	if (!file)
		err(1, "%s/%s", config.out, name);
	return file;
}

static void finish(FILE *file)
{
	if (ferror(file) || fclose(file))
		err(1, "cannot write to %s", config.out);
}

static void write_results(void)
{
	FILE *file = create("peaks");
	char name[32];

	fabric_write_peaks(file);
	finish(file);
	for (int host = 0; host < config.hosts; host++) {
		snprintf(name, sizeof(name), "main.node%d.samples", host);
		file = create(name);
		samples_write(load_samples(host), file);
		finish(file);
	}
}

int main(int argc, char **argv)
{
	config_parse(argc, argv);
	if ((mkdir(config.out, 0777) && errno != EEXIST) || chdir(config.out))
		err(1, "--out %s", config.out);

	fabric_init(transport_input);
	transport_init();
	load_start();
	events_run();
	if (load_unanswered())
		errx(1, "the network fell silent with %ld RPCs unanswered", load_unanswered());
	write_results();
	return 0;
}
