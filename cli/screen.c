// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "screen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "cli.h"

/* No cursor, and long lines are cut. */
#define ENTER "\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h"
#define CLEAR "\033[H\033[J"
#define DEFAULT_LINES 24

static struct termios saved;
static struct pollfd inputs[2];

/* The last frame stays, and so does the message of an error. */
static void screen_close(void)
{
	fputs(LEAVE, stdout);
	fflush(stdout);
	tcsetattr(STDOUT_FILENO, TCSAFLUSH, &saved);
}

void screen_open(void)
{
	static char frame[1 << 16];
	struct termios keys;
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGHUP);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGQUIT);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	inputs[0] = (struct pollfd){ signalfd(-1, &stop, 0), .events = POLLIN };
	inputs[1] = (struct pollfd){ STDIN_FILENO, .events = POLLIN };
	if (inputs[0].fd < 0 || tcgetattr(STDOUT_FILENO, &saved))
		die(EXIT_FAILURE, "cannot use the terminal: %s",
		    strerror(errno));

	keys = saved;
	keys.c_lflag &= ~(ICANON | ECHO);
	keys.c_cc[VMIN] = 1;
	/* Suspending would leave the shell with no cursor. */
	keys.c_cc[VSUSP] = _POSIX_VDISABLE;
	atexit(screen_close);
	tcsetattr(STDOUT_FILENO, TCSANOW, &keys);

	/* One write for each frame keeps it from flickering. */
	setvbuf(stdout, frame, _IOFBF, sizeof(frame));
	fputs(ENTER, stdout);
}

unsigned int screen_clear(void)
{
	struct winsize size = {};

	fputs(CLEAR, stdout);
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	/* The cursor rests on the last line. */
	return (size.ws_row ?: DEFAULT_LINES) - 1;
}

bool screen_wait(unsigned int ms)
{
	char key;

	while (poll(inputs, ARRAY_SIZE(inputs), ms) > 0) {
		if (inputs[0].revents)
			return false;
		if (read(STDIN_FILENO, &key, 1) != 1)
			inputs[1].fd = -1;
		else
			return key != 'q' && key != 'Q';
	}
	return true;
}
