/* Accepting clients, and checking their credentials. */
#include "daemon/service/server.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "libop/file.h"

#define ACCEPTS_AT_A_TIME 64

bool op_server_open(struct op_server *server, const char *session_dir, struct op_err *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (!op_runtime_path(session_dir, OP_DAEMON_SOCKET, &server->path, err))
		return false;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", server->path);
	unlink(server->path);
	server->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	/* Anyone may connect, so as to be told why they may do no more. */
	if (server->fd < 0 || bind(server->fd, (struct sockaddr *)&address, sizeof(address)) ||
	    chmod(server->path, 0666) || listen(server->fd, 128))
		return op_fail(err, errno, "check its directory, and the limit on open files",
			       "cannot listen on %s", server->path);
	return true;
}

void op_server_close(struct op_server *server)
{
	while (server->count)
		op_close(&server->clients[--server->count].fd);
	if (server->path)
		unlink(server->path);
	op_close(&server->fd);
	free(server->path);
	server->path = NULL;
}

unsigned op_server_waits(const struct op_server *server, struct pollfd waits[OP_SERVER_WAITS])
{
	for (unsigned i = 0; i < server->count; i++)
		waits[i] = (struct pollfd){ .fd = server->clients[i].fd, .events = POLLIN };
	waits[server->count] = (struct pollfd){ .fd = server->fd, .events = POLLIN };
	return server->count + 1;
}

void op_client_answer(int *fd, const struct op_err *failure, const struct op_notes *notes)
{
	OP_AUTO_JSON json_object *reply = op_reply_create(failure, notes);

	if (*fd >= 0)
		op_message_send(*fd, reply);
	op_close(fd);
}

static bool is_in_group(int fd, const struct ucred *peer, gid_t group)
{
	socklen_t size = 0;

	if (group == (gid_t)-1 || peer->gid == group)
		return peer->gid == group;
	/* The first call gives the size. */
	getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);

	OP_AUTO_FREE gid_t *groups = op_alloc(size, 1);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size))
		return false;
	for (size_t i = 0; i < size / sizeof(*groups); i++)
		if (groups[i] == group)
			return true;
	return false;
}

static void remove_client(struct op_server *server, unsigned index)
{
	memmove(&server->clients[index], &server->clients[index + 1],
		(--server->count - index) * sizeof(*server->clients));
}

/* Real clients speak at once, so the one that has been silent longest makes room. */
static void make_room(struct op_server *server)
{
	unsigned oldest = 0;

	for (unsigned i = server->count; i-- > 0;)
		if (!server->clients[i].may_control)
			oldest = i;
	op_close(&server->clients[oldest].fd);
	remove_client(server, oldest);
}

static bool admit(struct op_server *server, int fd, const struct op_readers *readers)
{
	struct ucred peer = { .uid = (uid_t)-1, .gid = (gid_t)-1 };
	socklen_t size = sizeof(peer);
	bool identified = !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	bool may_control = identified && (!peer.uid || peer.uid == geteuid());
	struct op_err err;

	if (!may_control && (!identified || (peer.uid != readers->user &&
					     !is_in_group(fd, &peer, readers->group)))) {
		op_err_set(&err, EACCES,
			   "use sudo, or have the daemon started with a --group of yours",
			   "this daemon belongs to another user");
		op_client_answer(&fd, &err, NULL);
		return false;
	}
	if (server->count == OP_MAX_CLIENTS)
		make_room(server);
	server->clients[server->count++] =
		(struct op_client){ .fd = fd, .may_control = may_control };
	return true;
}

/* True once the client has said all that it will. */
static bool has_spoken(struct op_client *client)
{
	size_t room = sizeof(client->line) - 1 - client->size;
	ssize_t got = read(client->fd, client->line + client->size, room);

	if (got < 0)
		return errno != EAGAIN && errno != EINTR;
	client->size += (size_t)got;
	return !got || (size_t)got == room || memchr(client->line, '\n', client->size);
}

static bool take_request(struct op_server *server, unsigned index,
			 struct op_client_request *request)
{
	struct op_client *client = &server->clients[index];

	if (!has_spoken(client))
		return false;
	*request = (struct op_client_request){ client->fd, client->may_control,
					       json_tokener_parse(client->line) };
	remove_client(server, index);
	return true;
}

bool op_server_next(struct op_server *server, const struct op_readers *readers,
		    struct op_client_request *request)
{
	for (unsigned i = 0; i < server->count; i++)
		if (take_request(server, i, request))
			return true;
	for (unsigned i = 0; server->fd >= 0 && i < ACCEPTS_AT_A_TIME; i++) {
		int fd = accept4(server->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (fd < 0) {
			/* Out of descriptors, the socket stays readable: do not spin on it. */
			if (errno == EMFILE || errno == ENFILE)
				usleep(10000);
			break;
		}
		if (admit(server, fd, readers) && take_request(server, server->count - 1, request))
			return true;
	}
	return false;
}
