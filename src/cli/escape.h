/* A way out of a run that was told to end and does not, as when naming waits for a server. */
#pragma once

/*
 * Replaces `*signals`, from signals_open(), with a descriptor that reads the same. From a few
 * seconds after the first signal, a SIGINT gives up on debuginfod. Failing that, on a terminal, it
 * kills the command, restores the terminal and exits. `child_pidfd` may be -1.
 *
 * It starts a thread that lasts as long as the process, so call it once the session is created and
 * capabilities are dropped. If that fails, the run goes on without a way out.
 */
void escape_arm(int *signals, int child_pidfd);
