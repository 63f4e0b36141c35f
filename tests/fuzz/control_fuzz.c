/* Any bytes on the control socket, read as a request and as a reply. */
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/service/server.h"
#include "libop/clock.h"
#include "libop/file.h"
#include "tests/fuzz/fuzz.h"

/* A socket on which these bytes have arrived, and no more will. */
static int socket_with(const uint8_t *data, size_t size)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) ||
	    !op_write_all(ends[1], data, OP_MIN(size, 16384)))
		abort();
	close(ends[1]);
	return ends[0];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct op_server server = { .fd = -1 };
	OP_AUTO_CLOSE int reply = socket_with(data, size);
	OP_AUTO_NOTES struct op_notes notes = { 0 };
	struct op_client_request request;
	struct op_err err;

	server.clients[server.count++] = (struct op_client){ .fd = socket_with(data, size) };
	while (!op_server_next(&server, &(struct op_readers){ 0 }, &request))
		continue;
	op_note(&notes, "%s", op_json_text(request.message, "command", ""));
	json_object_put(request.message);
	close(request.fd);
	op_reply_receive(reply, OP_SECOND, NULL, &notes, &err);
	return 0;
}
