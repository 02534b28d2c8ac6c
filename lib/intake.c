// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The offers that the library accepts for the program, each into a mapping of its
 * own. Strangers choose the size of a request, so those that are arriving share a
 * budget, and the rest wait. A response was asked for, and never waits.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "internal.h"

/* One socket may have a quarter of the budget, and one host half. */
#define SHARES		4
#define HUGE_PAGE	(2 << 20)
#define MOST_SPARE	(64 << 20)

/* A socket with requests that wait or arrive */
struct sender {
	LIST_ENTRY(sender) link;
	union homa_peer_addr peer;
	uint64_t arriving_bytes;
	unsigned int parcels;
	bool blocked;			/* an earlier request of its own waits */
};

struct parcel {
	TAILQ_ENTRY(parcel) link;
	struct parcels *list;
	struct sender *sender;		/* NULL for a response, and once whole */
	union homa_peer_addr peer;
	uint64_t id;
	size_t length;
	struct iovec mapping;
	bool silenced;
};

TAILQ_HEAD(parcels, parcel);
LIST_HEAD(senders, sender);
LIST_HEAD(intakes, intake);

struct intake {
	LIST_ENTRY(intake) link;
	struct homa_socket *sock;
	pthread_mutex_t lock;
	struct parcels waiting;		/* oldest first */
	struct parcels arriving;
	struct parcels held;		/* by the program */
	atomic_uint unfinished;		/* waiting or arriving; read with no lock */
	struct senders senders;
	uint64_t arriving_bytes;	/* of requests */
	struct iovec spare;		/* saves the faults of a fresh mapping */
};

static struct intakes intakes;
static pthread_mutex_t intakes_lock = PTHREAD_MUTEX_INITIALIZER;

static void unmap(struct iovec *mapping)
{
	if (mapping->iov_base)
		munmap(mapping->iov_base, mapping->iov_len);
	*mapping = (struct iovec){};
}

static int map(struct intake *intake, struct parcel *parcel)
{
	size_t size = parcel->length;
	void *bytes;

	if (intake->spare.iov_len >= size && intake->spare.iov_len / 2 <= size) {
		parcel->mapping = intake->spare;
		intake->spare = (struct iovec){};
		return 0;
	}
	/* Linux aligns a mapping for huge pages only if its size is a multiple of theirs. */
	if (size >= HUGE_PAGE && size <= SIZE_MAX - HUGE_PAGE)
		size += -size % HUGE_PAGE;
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
		     /* cppcheck-suppress invalidFunctionArg */
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (bytes == MAP_FAILED)
		return -1;
	madvise(bytes, size, MADV_HUGEPAGE);
	parcel->mapping = (struct iovec){ bytes, size };
	return 0;
}

static bool same_host(const union homa_peer_addr *a, const union homa_peer_addr *b)
{
	if (a->in4.sin_family == AF_INET)
		return a->in4.sin_addr.s_addr == b->in4.sin_addr.s_addr;
	return IN6_ARE_ADDR_EQUAL(&a->in6.sin6_addr, &b->in6.sin6_addr);
}

static struct sender *join_sender(struct intake *intake, const union homa_peer_addr *peer)
{
	struct sender *sender = LIST_FIRST(&intake->senders);

	while (sender && !(same_host(&sender->peer, peer) &&
			   sender->peer.in4.sin_port == peer->in4.sin_port))
		sender = LIST_NEXT(sender, link);
	if (!sender) {
		sender = calloc(1, sizeof(*sender));
		if (!sender)
			return NULL;
		sender->peer = *peer;
		LIST_INSERT_HEAD(&intake->senders, sender, link);
	}
	sender->parcels++;
	return sender;
}

/* Moves @parcel on to @list, or with NULL takes it off its own. */
static void move(struct intake *intake, struct parcel *parcel, struct parcels *list)
{
	struct sender *sender = parcel->sender;

	if (sender) {
		int64_t change = (list == &intake->arriving) - (parcel->list == &intake->arriving);

		sender->arriving_bytes += change * parcel->length;
		intake->arriving_bytes += change * parcel->length;
	}
	TAILQ_REMOVE(parcel->list, parcel, link);
	if (list)
		TAILQ_INSERT_TAIL(list, parcel, link);
	if (parcel->list != &intake->held && list != &intake->arriving) {
		intake->unfinished--;
		parcel->sender = NULL;
		if (sender && !--sender->parcels) {
			LIST_REMOVE(sender, link);
			free(sender);
		}
	}
	parcel->list = list;
}

static void discard(struct intake *intake, struct parcel *parcel)
{
	move(intake, parcel, NULL);
	if (parcel->mapping.iov_base && parcel->mapping.iov_len <= MOST_SPARE) {
		unmap(&intake->spare);
		intake->spare = parcel->mapping;
	} else {
		unmap(&parcel->mapping);
	}
	free(parcel);
}

/* A refused response would end in silence, whereas an aborted one is reported. */
static void turn_away(int fd, uint64_t id, const union homa_peer_addr *peer)
{
	if (id & 1)
		answer_offer(fd, id, peer, NULL, 0, 0);
	else
		ioctl(fd, HOMAIOCABORT, &(struct homa_abort_args){ .id = id, .error = ENOMEM });
}

static void admit(struct intake *intake, struct parcel *parcel)
{
	int fd = intake->sock->fd;

	if (!map(intake, parcel) &&
	    !answer_offer(fd, parcel->id, &parcel->peer,
			  &(struct iovec){ parcel->mapping.iov_base, parcel->length }, 1, 0)) {
		move(intake, parcel, &intake->arriving);
		return;
	}
	if (errno != ECONNRESET)
		turn_away(fd, parcel->id, &parcel->peer);
	discard(intake, parcel);
}

/* One alone always fits, in case the limit has been lowered since it was offered. */
static bool fits(uint64_t used, size_t length, uint64_t budget)
{
	return !used || used + length <= budget;
}

static bool within_shares(const struct intake *intake, const struct parcel *parcel, uint64_t budget)
{
	uint64_t of_host = 0;

	if (!fits(parcel->sender->arriving_bytes, parcel->length, budget / SHARES))
		return false;
	for (struct parcel *other = TAILQ_FIRST(&intake->arriving); other;
	     other = TAILQ_NEXT(other, link))
		if (other->sender && same_host(&other->peer, &parcel->peer))
			of_host += other->length;
	return fits(of_host, parcel->length, budget / 2);
}

/* In order, except that a sender which has used its share does not hold up the others. */
static void admit_waiting(struct intake *intake)
{
	uint64_t budget = MIN(SHARES * intake->sock->limit, intake->sock->memory);
	struct parcel *parcel, *next;
	struct sender *sender;

	for (sender = LIST_FIRST(&intake->senders); sender; sender = LIST_NEXT(sender, link))
		sender->blocked = false;
	for (parcel = TAILQ_FIRST(&intake->waiting); parcel; parcel = next) {
		next = TAILQ_NEXT(parcel, link);
		sender = parcel->sender;
		if (sender->blocked || !within_shares(intake, parcel, budget))
			sender->blocked = true;
		else if (fits(intake->arriving_bytes, parcel->length, budget))
			admit(intake, parcel);
		else
			return;
	}
}

static int add(struct intake *intake, const struct homa_event *offer)
{
	struct parcel *parcel = calloc(1, sizeof(*parcel));

	if (!parcel)
		return -1;
	if (offer->id & 1) {
		parcel->sender = join_sender(intake, &offer->peer);
		if (!parcel->sender) {
			free(parcel);
			return -1;
		}
	}
	parcel->id = offer->id;
	parcel->peer = offer->peer;
	parcel->length = offer->length;
	parcel->list = &intake->waiting;
	TAILQ_INSERT_TAIL(parcel->list, parcel, link);
	intake->unfinished++;

	if (parcel->sender)
		admit_waiting(intake);
	else
		admit(intake, parcel);
	return 0;
}

void libhoma_intake_offer(struct homa_socket *sock, const struct homa_event *offer)
{
	int ret = -1;

	/* Another process may have set this socket's limit, so there may be no intake yet. */
	if (offer->length == (size_t)offer->length && !libhoma_intake_open(sock)) {
		struct intake *intake = sock->intake;

		pthread_mutex_lock(&intake->lock);
		ret = add(intake, offer);
		pthread_mutex_unlock(&intake->lock);
	}
	if (ret)
		turn_away(sock->fd, offer->id, &offer->peer);
}

/* A request's id is its client's choice, so two hosts may use the same. */
static struct parcel *find(const struct parcels *list, const struct homa_event *event)
{
	struct parcel *parcel;

	for (parcel = TAILQ_FIRST(list); parcel; parcel = TAILQ_NEXT(parcel, link))
		if (parcel->id == event->id &&
		    (!parcel->sender || same_host(&parcel->peer, &event->peer)))
			break;
	return parcel;
}

/* Takes a message's last event. If it was ours and is whole, sets *@bytes. */
enum intake_outcome libhoma_intake_end(struct intake *intake, const struct homa_event *event,
				       void **bytes)
{
	enum intake_outcome outcome = INTAKE_UNKNOWN;
	struct parcel *parcel;

	if (!intake || !intake->unfinished)
		return outcome;
	pthread_mutex_lock(&intake->lock);
	parcel = find(&intake->arriving, event);
	if (!parcel && event->error)
		parcel = find(&intake->waiting, event);
	if (parcel) {
		outcome = parcel->silenced && event->error ? INTAKE_SILENCED : INTAKE_ENDED;
		if (event->error) {
			discard(intake, parcel);
		} else {
			*bytes = parcel->mapping.iov_base;
			move(intake, parcel, &intake->held);
		}
		admit_waiting(intake);
	}
	pthread_mutex_unlock(&intake->lock);
	return outcome;
}

int libhoma_intake_release(struct intake *intake, const void *bytes)
{
	struct parcel *parcel;
	bool found;

	if (!intake)
		return fail(EINVAL);
	pthread_mutex_lock(&intake->lock);
	parcel = TAILQ_FIRST(&intake->held);
	while (parcel && parcel->mapping.iov_base != bytes)
		parcel = TAILQ_NEXT(parcel, link);
	found = parcel;
	if (found)
		discard(intake, parcel);
	pthread_mutex_unlock(&intake->lock);
	return found ? 0 : fail(EINVAL);
}

/* The kernel will report these RPCs to return our buffers, though the program wants no word. */
void libhoma_intake_silence(struct intake *intake, uint64_t id)
{
	struct parcel *parcel;

	if (!intake || !intake->unfinished)
		return;
	pthread_mutex_lock(&intake->lock);
	for (parcel = TAILQ_FIRST(&intake->arriving); parcel; parcel = TAILQ_NEXT(parcel, link))
		if (!parcel->sender && (!id || parcel->id == id))
			parcel->silenced = true;
	pthread_mutex_unlock(&intake->lock);
}

static void discard_all(struct intake *intake, struct parcels *list)
{
	struct parcel *parcel, *next;

	for (parcel = TAILQ_FIRST(list); parcel; parcel = next) {
		next = TAILQ_NEXT(parcel, link);
		discard(intake, parcel);
	}
	unmap(&intake->spare);
}

static void before_fork(void)
{
	pthread_mutex_lock(&intakes_lock);
	for (struct intake *each = LIST_FIRST(&intakes); each; each = LIST_NEXT(each, link))
		pthread_mutex_lock(&each->lock);
}

static void after_fork(void)
{
	for (struct intake *each = LIST_FIRST(&intakes); each; each = LIST_NEXT(each, link))
		pthread_mutex_unlock(&each->lock);
	pthread_mutex_unlock(&intakes_lock);
}

/* Unfinished messages stay the parent's, and would use up the child's budget for ever. */
static void after_fork_in_child(void)
{
	for (struct intake *each = LIST_FIRST(&intakes); each; each = LIST_NEXT(each, link)) {
		discard_all(each, &each->waiting);
		discard_all(each, &each->arriving);
	}
	after_fork();
}

static int watch_error;

/* Handlers that are added later run earlier, so callers' own locks come before ours. */
static __attribute__((constructor)) void watch_forks(void)
{
	watch_error = pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

int libhoma_intake_open(struct homa_socket *sock)
{
	struct intake *intake;

	if (sock->intake)
		return 0;
	if (watch_error)
		return fail(watch_error);

	pthread_mutex_lock(&intakes_lock);
	intake = sock->intake ? NULL : calloc(1, sizeof(*intake));
	if (intake) {
		intake->sock = sock;
		pthread_mutex_init(&intake->lock, NULL);
		TAILQ_INIT(&intake->waiting);
		TAILQ_INIT(&intake->arriving);
		TAILQ_INIT(&intake->held);
		LIST_INSERT_HEAD(&intakes, intake, link);
		sock->intake = intake;
	}
	pthread_mutex_unlock(&intakes_lock);
	return sock->intake ? 0 : fail(ENOMEM);
}

void libhoma_intake_close(struct intake *intake)
{
	if (!intake)
		return;
	pthread_mutex_lock(&intakes_lock);
	LIST_REMOVE(intake, link);
	pthread_mutex_unlock(&intakes_lock);

	discard_all(intake, &intake->waiting);
	discard_all(intake, &intake->arriving);
	discard_all(intake, &intake->held);
	pthread_mutex_destroy(&intake->lock);
	free(intake);
}
