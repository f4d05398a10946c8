/* Starting, completing and freeing requests. The library is shown a request only once that is visible. */
#include "agent/inject/pending.h"

enum {
    ON_STACK = 64,
    POLLS_PER_SWEEP = 64,
};

struct handles {
    void *array;
    size_t count;
};

static struct handles handles_of(const struct call *call)
{
    int32_t count = call_has(call, ARGUMENT_NUMBER) ? call_int(call, ARGUMENT_NUMBER) : 1;
    void *array = call_pointer(call, ARGUMENT_REQUEST);
    return (struct handles){array, count > 0 && array != NULL ? (size_t)count : 0};
}

static void handle_set(void *handles, size_t index, uint64_t handle)
{
    if (mpi.abi.handle_bytes == 8)
        ((uint64_t *)handles)[index] = handle;
    else
        ((uint32_t *)handles)[index] = (uint32_t)handle;
}

/* What one look at some requests has found. */
struct survey {
    int64_t since_ns;
    int64_t due_ns; /* the latest among those that are settled */
    bool has_failed;
};

enum visibility {
    VISIBLE, /* or nothing is known of it */
    SETTLED,
    UNSETTLED,
};

/* With WILL_HOLD, the caller undertakes to wait for the survey's time, and one that is settled counts as visible. */
static enum visibility survey_one(struct survey *survey, uint64_t handle, bool will_hold)
{
    struct pending *pending = pending_claim(handle);
    if (pending == NULL)
        return VISIBLE;
    enum visibility visibility = UNSETTLED;
    if (pending_is_settled(pending, survey->since_ns)) {
        survey->due_ns = later(survey->due_ns, pending->due_ns);
        survey->has_failed |= pending->has_failed;
        visibility = will_hold || now_ns() >= pending->due_ns ? VISIBLE : SETTLED;
    }
    pending->has_failed &= visibility != VISIBLE;
    if (visibility == VISIBLE && !pending->is_persistent)
        pending_forget(pending);
    else
        pending_release(pending);
    return visibility;
}

/* Some requests, such as MPICH's for files, advance only when they are asked about, and others may depend on them. */
static void sweep_now_and_then(struct handles handles)
{
    static uint32_t polls;
    if (handles.count < 2 || __atomic_add_fetch(&polls, 1, __ATOMIC_RELAXED) % POLLS_PER_SWEEP != 0)
        return;
    _Alignas(8) int32_t status[STATUS_INTS_MAX];
    bool has_failed;
    bool has_files = SHARED_LOAD(agent.process->injection.unslowed) & 1U << UNSLOWED_FILES;
    for (size_t i = 0; has_files && i < handles.count; i++) {
        struct pending *pending = pending_claim(handle_at(handles.array, i));
        bool may_ask = pending == NULL || !pending_bears_no_look(pending);
        if (pending != NULL)
            pending_release(pending);
        if (may_ask)
            request_has_ended(handle_at(handles.array, i), status, &has_failed);
    }
}

/* After an error the library may return at once, without the rest. */
static void wait_for_all(struct handles handles, struct survey *survey)
{
    for (size_t i = 0; i < handles.count && !survey->has_failed; i++) {
        while (survey_one(survey, handle_at(handles.array, i), true) != VISIBLE) {
            pending_progress(survey->since_ns);
            sweep_now_and_then(handles);
        }
    }
    hold_until(survey->due_ns, survey->since_ns);
}

static bool all_are_visible(struct handles handles, struct survey *survey)
{
    for (size_t i = 0; i < handles.count && !survey->has_failed; i++) {
        if (survey_one(survey, handle_at(handles.array, i), false) != VISIBLE) {
            pending_progress(survey->since_ns);
            sweep_now_and_then(handles);
            return false;
        }
    }
    return true;
}

/* Stops hiding the requests, as after an error: the call may complete any, and nobody must ask about it afterwards. */
static uint64_t run_unhidden(const struct call *call, struct handles handles)
{
    for (size_t i = 0; i < handles.count; i++) {
        struct pending *pending = pending_claim(handle_at(handles.array, i));
        if (pending != NULL)
            pending_abandon(pending);
        if (pending != NULL && pending->is_persistent)
            pending_release(pending);
        else if (pending != NULL)
            pending_forget(pending);
    }
    return call_really(call);
}

/* Tests SHOWN, a copy of the handles without the hidden ones. True if the call has something to return. */
static bool test_shown(const struct call *call, struct handles handles, void *shown, uint64_t *result)
{
    int32_t is_done = 0, *index = call_pointer(call, ARGUMENT_INDEX);
    uint64_t status = *call_word(call, ARGUMENT_STATUS);
    int32_t *done = call_has(call, ARGUMENT_DONE) ? call_pointer(call, ARGUMENT_DONE) : NULL;
    if (done != NULL) {
        *result = (uint32_t)mpi_ask(SERVICE_TESTSOME, handles.count, (uintptr_t)shown, (uintptr_t)done,
                                    (uintptr_t)index, status, 0, 0);
        *done = *done == MPI_UNDEFINED_VALUE ? 0 : *done;
    } else {
        *result = (uint32_t)mpi_ask(SERVICE_TESTANY, handles.count, (uintptr_t)shown, (uintptr_t)index,
                                    (uintptr_t)&is_done, status, 0, 0);
    }
    int32_t count = done != NULL ? *done : (is_done || !succeeded(*result)) && *index != MPI_UNDEFINED_VALUE;
    for (int32_t i = 0; i < count && (size_t)i < handles.count; i++) {
        if ((size_t)index[i] < handles.count)
            handle_set(handles.array, (size_t)index[i], handle_at(shown, (size_t)index[i]));
    }
    if (call_has(call, ARGUMENT_FLAG))
        *(int32_t *)call_pointer(call, ARGUMENT_FLAG) = count > 0;
    return count > 0 || !succeeded(*result);
}

static bool has_outputs(const struct call *call)
{
    for (unsigned argument = ARGUMENT_FLAG; argument <= ARGUMENT_DONE; argument++) {
        if (call_has(call, argument) && call_pointer(call, argument) == NULL)
            return false;
    }
    return true;
}

static uint64_t complete_any(const struct call *call, struct handles handles, struct survey *survey)
{
    uint64_t room[ON_STACK], result = 0;
    void *shown = handles.count <= ON_STACK ? room : scratch_take(call->thread, handles.count * sizeof *room);
    if (shown == NULL)
        return run_unhidden(call, handles);
    for (bool is_over = false; !is_over;) {
        size_t hidden_count = 0;
        for (size_t i = 0; i < handles.count; i++) {
            uint64_t handle = handle_at(handles.array, i);
            bool is_hidden = survey_one(survey, handle, false) != VISIBLE;
            handle_set(shown, i, is_hidden ? injection.null_request : handle);
            hidden_count += is_hidden;
        }
        if (hidden_count == 0) {
            result = call_really(call);
            break;
        }
        is_over = test_shown(call, handles, shown, &result);
        if (!is_over)
            pending_progress(survey->since_ns);
        is_over |= call->wrapped->rule.action == ACTION_TEST;
    }
    if (shown != room)
        scratch_give_back(call->thread, shown);
    return result;
}

/* Even the library's own calls come through here, since a callback may complete a request of the program's. */
uint64_t slow_completion(uint64_t *words, const struct wrapped *wrapped)
{
    struct call call;
    bool is_the_programs = injection_begin(&call, words, wrapped);
    if (!injection.is_active || !has_outputs(&call))
        return call_really(&call);
    struct handles handles = handles_of(&call);
    struct survey survey = {.since_ns = now_ns()};
    if (!is_the_programs)
        return run_unhidden(&call, handles);
    if (call_has(&call, ARGUMENT_INDEX))
        return complete_any(&call, handles, &survey);
    if (wrapped->rule.action == ACTION_WAIT) {
        wait_for_all(handles, &survey);
    } else if (!all_are_visible(handles, &survey)) {
        *(int32_t *)call_pointer(&call, ARGUMENT_FLAG) = 0;
        return 0;
    }
    return survey.has_failed ? run_unhidden(&call, handles) : call_really(&call);
}

uint64_t slow_get_status(uint64_t *words, const struct wrapped *wrapped)
{
    struct call call;
    uint64_t handle = words[0];
    if (!injection_begin(&call, words, wrapped) || !has_outputs(&call) ||
        all_are_visible((struct handles){&handle, 1}, &(struct survey){.since_ns = now_ns()}))
        return call_really(&call);
    *(int32_t *)call_pointer(&call, ARGUMENT_FLAG) = 0;
    return 0;
}

static void restart(uint64_t handle, uint64_t new_handle, int64_t begun_ns)
{
    struct pending *pending = pending_claim(handle);
    if (pending == NULL)
        return;
    if (new_handle != handle) /* Open MPI's, while the last message is still under way */
        pending_rename(pending, new_handle);
    pending_begin(pending, begun_ns);
    if (pending->parts & PART_SEND)
        send_begin(pending, begun_ns, false);
    if (pending_bears_no_look(pending)) {
        injection_note(UNSLOWED_PERSISTENT);
        pending_abandon(pending);
    }
    pending_list(pending);
    pending_release(pending);
}

uint64_t slow_start(uint64_t *words, const struct wrapped *wrapped)
{
    struct call call;
    if (!injection_begin(&call, words, wrapped))
        return call_really(&call);
    struct handles handles = handles_of(&call);
    uint64_t room[ON_STACK];
    void *before = handles.count <= ON_STACK ? room : scratch_take(call.thread, handles.count * sizeof *room);
    if (before != NULL)
        arch_copy_ints(before, handles.array, handles.count * mpi.abi.handle_bytes);
    int64_t begun_ns = now_ns() - (int64_t)handles.count; /* the order of these times is the order of posting */
    uint64_t result = call_really(&call);
    for (size_t i = 0; succeeded(result) && i < handles.count; i++)
        restart(handle_at(before ?: handles.array, i), handle_at(handles.array, i), begun_ns + (int64_t)i);
    if (before != NULL && before != room)
        scratch_give_back(call.thread, before);
    return result;
}

/* Another thread may be waiting for the request, and would take one that is claimed for one that is not hidden. */
uint64_t slow_cancel(uint64_t *words, const struct wrapped *wrapped)
{
    struct call call;
    struct pending *pending = NULL;
    if (injection_begin(&call, words, wrapped) && words[0] != 0 && !mpi.is_multiple)
        pending = pending_claim(handle_at((const void *)words[0], 0));
    if (pending != NULL) {
        pending->in.may_be_cancelled = true;
        pending_release(pending);
    }
    return call_really(&call);
}

uint64_t slow_free_request(uint64_t *words, const struct wrapped *wrapped)
{
    struct call call;
    injection_begin(&call, words, wrapped);
    struct handles handles = handles_of(&call);
    struct pending *pending =
        injection.is_active && handles.count > 0 ? pending_claim(handle_at(handles.array, 0)) : NULL;
    if (pending != NULL) {
        pending_abandon(pending);
        pending_forget(pending);
    }
    return call_really(&call);
}
