/* When a trial has been stopped, its client makes a report, often on the one CPU that the target leaves free. The work
 * that nobody waits for, ending its processes and syncing the store, is put off for long enough for a usual report. */
#pragma once

#define CLIENT_HEAD_START_MS 10
