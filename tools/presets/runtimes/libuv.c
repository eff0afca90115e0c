// Arguments: INTERVAL_MS TASK_MS DURATION_MS. UV_THREADPOOL_SIZE sets the number of threads.
#include <dirent.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

static atomic_int completed_count;
static int task_ms;

static void run_task(uv_work_t *request) {
	(void)request;
	uv_sleep(task_ms);
	completed_count++;
}

static void sleep_until(uint64_t deadline) {
	uint64_t now = uv_hrtime();
	if (now < deadline) usleep((deadline - now) / 1000);
}

static int count_threads(void) {
	int count = 0;
	DIR *directory = opendir("/proc/self/task");
	for (struct dirent *entry; directory && (entry = readdir(directory));) count += entry->d_name[0] != '.';
	return count;
}

int main(int argument_count, char **arguments) {
	if (argument_count != 4) return 2;
	uint64_t interval = atoi(arguments[1]) * 1000000ull, duration = atoi(arguments[3]) * 1000000ull;
	task_ms = atoi(arguments[2]);
	uv_loop_t *loop = uv_default_loop();
	int initial_thread_count = count_threads(), rejected_count = 0;
	uint64_t start = uv_hrtime();
	for (uint64_t offset = 0; offset < duration; offset += interval) {
		sleep_until(start + offset);
		rejected_count += uv_queue_work(loop, calloc(1, sizeof(uv_work_t)), run_task, NULL) != 0;
	}
	sleep_until(start + duration);
	printf("{\"threads\":{\"peak\":%d},\"tasks\":{\"rejected\":%d},\"throughput\":%f}\n",
		count_threads() - initial_thread_count, rejected_count, completed_count * 1e9 / duration);
	fflush(stdout);
	_exit(0); // exit would wait for the queued tasks
}
