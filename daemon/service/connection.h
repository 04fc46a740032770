/* One client: it sends a request, gets one reply, and may then send the next. Nothing here blocks. */
#pragma once

#include "daemon/service/caller.h"
#include "daemon/service/policy/accounts.h"
#include "daemon/service/service.h"
#include "proto/control.pb-c.h"

/* Takes over a connected socket. A user who may not have another connection is told so, and it is closed. */
void connection_accept(struct service *service, int accepted);
void connection_close(struct connection *connection);

struct service *connection_service(const struct connection *connection);
const struct caller *connection_caller(const struct connection *connection);
struct account *connection_account(const struct connection *connection);

/* The trials that stop, or are removed, when the connection closes. trial.c keeps the list. */
trial_vec *connection_attached_trials(struct connection *connection);

/* Answers the present request, and then sends profile_fd's bytes unless that is -1; it takes over the descriptor. The
 * connection is never closed before these return. */
void connection_reply(struct connection *connection, Hotasm__Reply *reply, int profile_fd);
void connection_fail(struct connection *connection, const char *format, ...) _printf_(2);

/* Fails the request, and logs that it was refused. pid is that of its target, or 0. */
void connection_refuse(struct connection *connection, uint32_t pid, const char *reason);
