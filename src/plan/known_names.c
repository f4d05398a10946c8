#include "plan/known_names.h"

#include <glib.h>
#include <string.h>

/* Names are separated by spaces, and one that ends in `*` is a prefix. */
static const struct name_row {
    const char *names;
    unsigned traits;
    const char *refusal_if_defined, *refusal_if_imported;
} name_rows[] = {
    {"_start __restore_rt __restore __kernel_rt_sigreturn __start_context _dl_start_user _dl_runtime_* _dl_tlsdesc_* "
     "__x86_indirect_* __x86_return_thunk __llvm_retpoline_* __llvm_external_retpoline_* __morestack* "
     "__stack_split_initialize __rust_probestack __xray_* "
     "OUTLINED_FUNCTION_* e843419* e835769* __erratum_* __CortexA53843419_* __AArch64*",
     .traits = NAME_NOT_AN_ENTRY},
    /* All of the unwinder but _Unwind_Find_FDE, which the agent hooks. */
    {"_Unwind_Raise* _Unwind_Resume* _Unwind_Forced* _Unwind_Backtrace _Unwind_Get* _Unwind_Set* _Unwind_Delete* "
     "_Unwind_Debug* _Unwind_FindE* _Unwind_Iterate* uw_* unw_* __unw_* __libunwind_* _ZN9libunwind* _ULx86_64_* "
     "_Ux86_64_* _ULaarch64_* _Uaarch64_* execute_cfa_program* "
     "execute_stack_op* __frame_state_for __register_frame* __deregister_frame* __gcc_personality_v0 "
     "__gxx_personality_v0 __asan_* __hwasan_* __lsan_* __msan_* __tsan_* __ubsan_* __dfsan_* __sanitizer_* "
     "__interceptor_* ___interceptor_* _ZN6__asan* _ZN8__hwasan* _ZN6__lsan* _ZN6__msan* _ZN6__tsan* _ZN7__ubsan* "
     "_ZN11__sanitizer* _ZNK11__sanitizer* _ZN14__interception*",
     .traits = NAME_RUNTIME},
    {"setjmp _setjmp sigsetjmp __sigsetjmp longjmp _longjmp siglongjmp __longjmp_chk vfork __vfork clone __clone "
     "getcontext setcontext swapcontext savectx jump_fcontext ontop_fcontext dlopen dlmopen dlsym dlvsym "
     "dl_iterate_phdr __libc_dlopen_mode",
     .traits = NAME_USES_RETURN_ADDRESS | NAME_CALLS_BACK},
    {"mcount _mcount __fentry__ __morestack*", .traits = NAME_INSPECTS_CALLER | NAME_USES_RETURN_ADDRESS},
    {"qsort qsort_r bsearch lfind lsearch tsearch tfind tdelete twalk twalk_r tdestroy ftw ftw64 nftw nftw64 scandir* "
     "glob glob64 fts_* fts64_* pthread_once call_once pthread_create thrd_create pthread_exit thrd_exit "
     "pthread_testcancel __pthread_unwind_next exit quick_exit err errx verr verrx error error_at_line "
     "__cxa_finalize __libc_start_main makecontext raise gsignal kill pthread_kill sigqueue sigsuspend pause fork "
     "daemon dlclose argp_parse _obstack_* fopencookie backtrace",
     .traits = NAME_CALLS_BACK},
    {"abort exit _exit _Exit quick_exit __assert_fail __stack_chk_fail __chk_fail longjmp _longjmp siglongjmp "
     "__longjmp_chk pthread_exit __cxa_throw __cxa_rethrow _Unwind_Resume _ZSt9terminatev",
     .traits = NAME_NEVER_RETURNS},
    {"runtime.morestack runtime.goexit _cgo_topofstack __go_go", .refusal_if_defined = "it is Go code"},
    {"__go_go __go_register_gc_roots", .refusal_if_imported = "it is Go code"},
    {"stg_upd_frame_info stg_ap_p_info stg_gc_noregs", .refusal_if_defined = "it is Haskell code",
     .refusal_if_imported = "it is Haskell code"},
    {"caml_call_gc caml_start_program", .refusal_if_defined = "it is OCaml code",
     .refusal_if_imported = "it is OCaml code"},
    {"_ZN2v87Isolate3NewERKNS0_12CreateParamsE v8_Default_embedded_blob_code_ v8dbg_SmiTag",
     .refusal_if_defined = "it holds the V8 JavaScript engine"},
    {"JSGlobalContextCreate _Z13JS_NewContextjP9JSRuntime", .refusal_if_defined = "it holds a JavaScript engine"},
    {"luaJIT_setmode", .refusal_if_defined = "it holds LuaJIT"},
    {"gHotSpotVMStructs graal_create_isolate", .refusal_if_defined = "it holds a Java virtual machine"},
    {"mono_jit_init coreclr_initialize", .refusal_if_defined = "it holds a .NET runtime"},
    {"jl_system_image_data jl_image_pointers jl_sysimg_gvars_base", .refusal_if_defined = "it is Julia code"},
    {"rpython_startup_code", .refusal_if_defined = "it holds PyPy"},
    {"enif_make_atom", .refusal_if_defined = "it holds the Erlang virtual machine"},
    {"call_into_lisp", .refusal_if_defined = "it holds a Lisp runtime"},
    {"_kDartVmSnapshotInstructions Dart_Initialize", .refusal_if_defined = "it is Dart code"},
};

static const struct {
    const char *name, *refusal;
} section_rows[] = {
    {".go.buildinfo", "it is Go code"},
    {".gopclntab", "it is Go code"},
    {".note.go.buildid", "it is Go code"},
    {".go_export", "it is Go code"},
    {".debug-ghc-link-info", "it is Haskell code"},
    {".svm_heap", "it holds a Java virtual machine"},
};

/* Every symbol of a file is looked up, so the rows are indexed by their names' first KEY_BYTES, which all have. */
enum {
    KEY_BYTES = 3,
    BUCKETS = 1024,
    PATTERNS_MAX = 256
};

struct pattern {
    const char *text;
    size_t length;
    bool is_prefix;
    const struct name_row *row;
    const struct pattern *next;
};

static struct pattern patterns[PATTERNS_MAX];
static const struct pattern *buckets[BUCKETS];

static unsigned bucket_of(const char *name)
{
    unsigned hash = 0;
    for (int i = 0; i < KEY_BYTES && name[i]; i++)
        hash = hash * 37 + (unsigned char)name[i];
    return hash % BUCKETS;
}

static void *index_patterns(void *unused G_GNUC_UNUSED)
{
    struct pattern *pattern = patterns;
    for (const struct name_row *row = name_rows; row < name_rows + G_N_ELEMENTS(name_rows); row++) {
        for (const char *text = row->names; *text; text += strspn(text, "* "), pattern++) {
            size_t length = strcspn(text, "* ");
            g_assert(pattern < patterns + PATTERNS_MAX && length >= KEY_BYTES);
            *pattern = (struct pattern){text, length, text[length] == '*', row, buckets[bucket_of(text)]};
            buckets[bucket_of(text)] = pattern;
            text += length;
        }
    }
    return NULL;
}

/* The next pattern after AFTER, or the first if that is NULL, that NAME matches. */
static const struct pattern *next_match(const char *name, const struct pattern *after)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, index_patterns, NULL);

    const struct pattern *pattern = after ? after->next : buckets[bucket_of(name)];
    for (; pattern; pattern = pattern->next)
        if (strncmp(name, pattern->text, pattern->length) == 0 &&
            (pattern->is_prefix || !name[pattern->length] || name[pattern->length] == '@'))
            break;
    return pattern;
}

unsigned known_name_traits(const char *name)
{
    unsigned traits = 0;
    for (const struct pattern *match = next_match(name, NULL); match; match = next_match(name, match))
        traits |= match->row->traits;
    return traits;
}

const char *known_name_refusal(const char *name, bool is_defined)
{
    for (const struct pattern *match = next_match(name, NULL); match; match = next_match(name, match)) {
        const char *refusal = is_defined ? match->row->refusal_if_defined : match->row->refusal_if_imported;
        if (refusal)
            return refusal;
    }
    return NULL;
}

const char *known_section_refusal(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(section_rows); i++)
        if (strcmp(name, section_rows[i].name) == 0)
            return section_rows[i].refusal;
    return NULL;
}

size_t known_name_owner_length(const char *name)
{
    /* GCC's and LLVM's cold parts, and LLVM's basic block sections. */
    static const char *const suffixes[] = {".cold", ".__part", ".eh"};
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
            size_t length = strlen(suffixes[i]);
            if (strncmp(dot, suffixes[i], length) == 0 && (!dot[length] || dot[length] == '.'))
                return dot - name;
        }
    }
    return 0;
}
