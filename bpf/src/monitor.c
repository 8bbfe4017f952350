// The run-time monitor. Tracepoints fire for the whole machine, so each program
// first finds the cell, and returns if there is none.

#include "kernel.h"

#define EPERM 1
#define ENOSYS 38
#define SIGKILL 9
#define SIGSTOP 19
#define TEXT_SIZE 512

enum kind { KIND_STARTED = 1, KIND_OPENED, KIND_REFUSED_CALL, KIND_RESUMED };
enum action { ACTION_NONE, ACTION_HOLD, ACTION_REFUSE };
enum watch { WATCH_NONE, WATCH_REFUSAL, WATCH_FIRST_PATH, WATCH_SECOND_PATH };

// What to watch each system call for. Set by the loader.
const volatile enum watch calls[CALLS];

struct event {
	__u64 cell;
	__u64 program; // the hash of the name that a rule matched
	__u64 since;
	enum kind kind;
	enum action action;
	__u32 pid;
	__u32 thread;
	__u32 call;
	__u32 error;
	__u32 args_size;
	__u8 comm[16];
	__u8 given[TEXT_SIZE]; // a path as the process wrote it
	__u8 args[TEXT_SIZE];
	struct trail resolved;
};

struct program {
	__u64 cell;
	__u64 name;
};

struct hold {
	__u64 since; // tells it from a later hold of the same id
	__u64 in_exec;
};

HASH(sensitive, __u64, __u8, 256); // hashes of a name, or of two in a row
HASH(programs, struct program, enum action, 16384);
HASH(held, __u32, struct hold, 4096); // by thread
HASH(scripts, __u32, __u64, 16384);   // by thread: the hash of the path that its interpreter will open

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2); // one program may interrupt the other
	__type(key, __u32);
	__type(value, struct event);
} scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 2 << 20);
} events SEC(".maps");

static __always_inline __u64 watched_cell(void)
{
	__u64 cell = current_cell();

	return cell && bpf_map_lookup_elem(&cells, &cell) ? cell : 0;
}

static __always_inline struct event *begin(__u64 cell, enum kind kind)
{
	__u32 slot = kind == KIND_STARTED;
	struct event *event = bpf_map_lookup_elem(&scratch, &slot);

	if (event) {
		__builtin_memset(event, 0, __builtin_offsetof(struct event, comm));
		event->given[0] = event->resolved.size = event->resolved.whole = 0;
		event->cell = cell;
		event->kind = kind;
	}
	return event;
}

static __always_inline int send(struct event *event)
{
	event->pid = current_pid();
	event->thread = current_thread();
	bpf_get_current_comm(event->comm, sizeof(event->comm));
	return report(&events, event, sizeof(*event));
}

// Names are compared by their FNV-1a hashes. A collision can only add a match.
#define FNV_BASIS 14695981039346656037ull
#define FNV_PRIME 1099511628211ull

struct scan {
	const __u8 *text;
	__u64 whole, name, pair; // hashes of all so far, of the last name, and of the last two
	__u64 sensitive;
};

static long scan_byte(__u32 i, struct scan *scan)
{
	__u8 c = scan->text[i & (TEXT_SIZE - 1)];

	if (c == '/' || !c) {
		__u64 name = scan->name, pair = scan->pair;

		if (bpf_map_lookup_elem(&sensitive, &name) || bpf_map_lookup_elem(&sensitive, &pair))
			scan->sensitive = 1;
		if (!c)
			return 1;
		scan->pair = (name ^ c) * FNV_PRIME;
		scan->name = FNV_BASIS;
	} else {
		scan->pair = (scan->pair ^ c) * FNV_PRIME;
		scan->name = (scan->name ^ c) * FNV_PRIME;
	}
	scan->whole = (scan->whole ^ c) * FNV_PRIME;
	return 0;
}

// The verifier tries to follow known numbers round a loop. It cannot know this one.
__u64 basis = FNV_BASIS;

static __always_inline struct scan scan_path(const __u8 *text)
{
	struct scan scan = {text, basis, basis, basis};

	bpf_loop(TEXT_SIZE, scan_byte, &scan, 0);
	return scan;
}

// match keeps the strictest rule of those for an event's names.
static __always_inline void match(struct event *event, __u64 name)
{
	struct program key = {event->cell, name};
	enum action *action = bpf_map_lookup_elem(&programs, &key);

	if (action && *action > event->action) {
		event->action = *action;
		event->program = name;
	}
}

static __always_inline void resolve(struct event *event, struct file *file)
{
	write_trail(&event->resolved, &file->f_path);
	match(event, scan_path(event->resolved.names).name);
}

// enforce acts on a start and reports it. The signal is taken on the way out of
// the kernel. A process that could not be noted or reported is killed, since
// nobody would release it.
static __always_inline void enforce(struct event *event, int in_exec)
{
	struct task_struct *task = current_task();
	__u64 start = BPF_CORE_READ(task, mm, arg_start), size = BPF_CORE_READ(task, mm, arg_end) - start;
	__u32 thread = current_thread();

	if (size > TEXT_SIZE)
		size = TEXT_SIZE;
	bpf_probe_read_user(event->args, size, (void *)start);
	event->args_size = size;
	if (event->action) {
		struct hold hold = {event->since = bpf_ktime_get_ns(), in_exec};

		if (bpf_map_update_elem(&held, &thread, &hold, BPF_ANY))
			event->action = ACTION_REFUSE;
		bpf_send_signal(event->action == ACTION_HOLD ? SIGSTOP : SIGKILL);
	}
	if (!send(event) && event->action)
		bpf_send_signal(SIGKILL);
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(started, struct task_struct *task, int old_pid, struct linux_binprm *binary)
{
	__u64 cell = watched_cell();
	struct event *event = cell ? begin(cell, KIND_STARTED) : 0;

	if (!event)
		return 0;
	const char *given = BPF_CORE_READ(binary, filename);

	// The last name is taken from the whole path, which may be longer than an event holds.
	for (int i = 0; i < 16 && bpf_probe_read_kernel_str(event->given, TEXT_SIZE, given) == TEXT_SIZE; i++)
		given += NAME_SIZE - 1;
	struct scan scan = scan_path(event->given);

	match(event, scan.name);
	resolve(event, BPF_CORE_READ(binary, file));
	given = BPF_CORE_READ(binary, filename);
	bpf_probe_read_kernel_str(event->given, TEXT_SIZE, given);
	// By now the kernel has let go of a script's file. Its own name shows when the interpreter opens it.
	if (given != BPF_CORE_READ(binary, interp) && !event->action) {
		__u32 thread = current_thread();
		__u64 path = scan_path(event->given).whole;

		bpf_map_update_elem(&scripts, &thread, &path, BPF_ANY);
	}
	enforce(event, 1);
	return 0;
}

// opened runs after the call, when the path is sure to be in memory.
static __always_inline void opened(struct event *event, __u64 path, long result)
{
	if (bpf_probe_read_user_str(event->given, TEXT_SIZE, (void *)path) < 0)
		return;
	struct scan scan = scan_path(event->given);
	__u32 thread = current_thread();
	__u64 *script = bpf_map_lookup_elem(&scripts, &thread);

	if (scan.sensitive)
		send(event);
	if (script && *script == scan.whole && result >= 0) {
		bpf_map_delete_elem(&scripts, &thread);
		event->kind = KIND_STARTED;
		resolve(event, file_of(result));
		if (event->action)
			enforce(event, 0);
	}
}

// call_ended also sees the calls that seccomp refused, which never reach sys_enter.
SEC("raw_tp/sys_exit")
int BPF_PROG(call_ended, void *regs, long result)
{
	__u64 cell = watched_cell();

	if (!cell)
		return 0;
	__u32 thread = current_thread();
	struct hold *hold = bpf_map_lookup_elem(&held, &thread);
	struct event *event;

	// Any process of the cell can undo a SIGSTOP, but only the broker can undo this.
	if (hold && !hold->in_exec) {
		bpf_send_signal(SIGKILL);
		if ((event = begin(cell, KIND_RESUMED)))
			send(event);
		return 0;
	}
	if (hold)
		hold->in_exec = 0;

	__u64 call = call_number(regs);

	if (call >= CALLS)
		return 0;
	enum watch watch = calls[call];

	if (watch == WATCH_NONE || (watch == WATCH_REFUSAL && result != -EPERM && result != -ENOSYS))
		return 0;
	if (!(event = begin(cell, watch == WATCH_REFUSAL ? KIND_REFUSED_CALL : KIND_OPENED)))
		return 0;
	event->call = call;
	event->error = result < 0 ? -result : 0;
	if (watch == WATCH_REFUSAL)
		send(event);
	else
		opened(event, watch == WATCH_FIRST_PATH ? call_argument(regs, 0) : call_argument(regs, 1), result);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(ended)
{
	__u32 thread = current_thread();

	if (current_cell()) {
		bpf_map_delete_elem(&held, &thread);
		bpf_map_delete_elem(&scripts, &thread);
	}
	return 0;
}
