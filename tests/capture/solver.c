/* A toy solver that streams incumbents, and misbehaves on demand.
 *
 * Its arguments are steps, done in order:
 *   say TEXT    print a line, without flushing     half TEXT   print without ending the line
 *   sleep MS    wait                               burn MS     use CPU time
 *   hold MB     keep that much memory              leak        take memory until killed
 *   deaf        ignore SIGTERM                     hang        wait for ever
 *   fork        leave a hanging child behind       escape      the same, in a session of its own
 *   segfault    crash                              exit CODE   end
 *   flood N     print N improving incumbents       note FILE   append this process's id
 * Children append their ids to the last noted file.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static const char *notes;
static char *volatile held;

static void note(pid_t pid) {
    if (!notes) return;
    FILE *file = fopen(notes, "a");
    fprintf(file, "%d\n", pid);
    fclose(file);
}

static void hold(long megabytes) {
    held = malloc(megabytes * 1000000);
    memset(held, 1, megabytes * 1000000);
}

static void hang(void) {
    alarm(60); /* so that a failing test leaves nothing behind for long */
    for (;;) pause();
}

static void leave_child(int own_session) {
    pid_t pid = fork();
    if (pid == 0) {
        if (own_session) setsid();
        hang();
    }
    note(pid);
}

#define IS(word) (strcmp(step, word) == 0)

int main(int count, char **words) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int i = 1; i < count; i++) {
        const char *step = words[i];
        if (IS("say")) printf("%s\n", words[++i]);
        else if (IS("half")) printf("%s", words[++i]), fflush(stdout);
        else if (IS("sleep")) usleep(1000 * atoi(words[++i]));
        else if (IS("burn")) for (clock_t end = clock() + 1000 * atol(words[++i]); clock() < end;);
        else if (IS("hold")) hold(atol(words[++i]));
        else if (IS("leak")) for (int n = 0; n < 80; n++) hold(10), usleep(100);
        else if (IS("deaf")) signal(SIGTERM, SIG_IGN);
        else if (IS("hang")) hang();
        else if (IS("fork") || IS("escape")) leave_child(IS("escape"));
        else if (IS("segfault")) raise(SIGSEGV);
        else if (IS("exit")) return atoi(words[++i]);
        else if (IS("flood")) for (long n = atol(words[++i]); n > 0; n--) printf("cost %ld\n", n);
        else if (IS("note")) notes = words[++i], note(getpid());
        else return fprintf(stderr, "unknown step %s\n", step), 64;
    }
    return 0;
}
