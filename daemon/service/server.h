/* The control socket: who may ask what, and reading requests without waiting for any client. */
#pragma once

#include <poll.h>

#include "libop/control/protocol.h"
#include "libop/store/session.h"

#define OP_MAX_CLIENTS 32
#define OP_SERVER_WAITS (OP_MAX_CLIENTS + 1)

struct op_client {
	int fd;
	bool may_control; /* otherwise it is one of the store's readers */
	size_t size;
	char line[OP_MAX_REQUEST_BYTES];
};

/* A whole request. Whoever takes it answers on `fd`, and closes that. */
struct op_client_request {
	int fd;
	bool may_control;
	json_object *message; /* NULL if it made no sense */
};

struct op_server {
	int fd;
	char *path;
	unsigned count;
	struct op_client clients[OP_MAX_CLIENTS]; /* the oldest first */
};

/* The caller holds the daemon's lock. */
bool op_server_open(struct op_server *server, const char *session_dir, struct op_err *err);
void op_server_close(struct op_server *server);
/* Fills in what to poll for, and gives how many. */
unsigned op_server_waits(const struct op_server *server, struct pollfd waits[OP_SERVER_WAITS]);
/* Takes in what has arrived. True for a whole request, whose message the caller releases. */
bool op_server_next(struct op_server *server, const struct op_readers *readers,
		    struct op_client_request *request);

/* Sends success, or `failure` if it is not NULL, and closes `fd`. */
void op_client_answer(int *fd, const struct op_err *failure, const struct op_notes *notes);
