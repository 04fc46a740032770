/* The table by container or unit, which a trial of the whole machine or of a cgroup has. */
#pragma once

#include "client/render/json.h"
#include "client/render/text_page.h"

/* Prints nothing for another trial. */
void text_containers_print(const struct page *page);

/* The list "containers". */
json_t *json_containers(const struct summary *summary);

/* A container's name, with its pod if it has one. The caller frees it. */
char *container_text(const struct container *container);

/* A process's name, with its container's if it has one. The caller frees it. */
char *process_text(const struct profile *profile, const struct profile_process *process);

/* What a trial watched: "java (pid 42)", or such as "all processes". The caller frees it. */
char *target_text(const struct profile *profile);
