/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A full-screen view, which gives the terminal back however we exit. */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include <stdbool.h>

void screen_open(void);
/* Starts a frame, and returns how many lines it may have. */
unsigned int screen_clear(void);
/* Returns false if the user pressed q, or a signal told us to stop. */
bool screen_wait(unsigned int ms);

#endif
