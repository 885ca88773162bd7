/* A log of the call stack of each operation, which call_stacks.py reads back. Include log.h first.
 *
 * An operation's entry has a digest of its stack. A stack that is new has a FRAME entry before that for each of its
 * calls in the executable, innermost first, with the address that a symboliser takes. */
#include <dlfcn.h>
#include <execinfo.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#else
#include <link.h>
#endif

#define DEEPEST_STACK 1024
#define REMEMBERED_STACKS 65536

typedef struct {
  Log log;
  uint64_t logged[REMEMBERED_STACKS];
} Stacks;

static Stacks *open_stacks(const char *file) {
  Stacks *self = calloc(1, sizeof(Stacks));
  return self && (self->log.file = open(file, O_RDWR)) >= 0 ? self : NULL;
}

/* The address of the call that returns here, as the executable's file has it. 0 if it is in a library. */
static uint64_t call_address(void *returned_to) {
  Dl_info found;
#ifdef __APPLE__
  if (!dladdr(returned_to, &found) || found.dli_fbase != _dyld_get_image_header(0)) return 0;
  return (uint64_t)returned_to - (uint64_t)_dyld_get_image_vmaddr_slide(0) - 1;
#else
  struct link_map *object;
  if (!dladdr1(returned_to, &found, (void **)&object, RTLD_DL_LINKMAP) || *object->l_name) return 0;
  return (uint64_t)returned_to - object->l_addr - 1;
#endif
}

static void log_stack(Stacks *self, uint32_t kind) {
  void *frames[DEEPEST_STACK];
  int depth = backtrace(frames, DEEPEST_STACK);
  uint64_t digest = 1;
  for (int i = 0; i < depth; i++) digest = mix(digest + (uint64_t)frames[i]);
  /* Looking an address up takes far longer than the rest, so it is done once for each stack. */
  if (self->logged[digest % REMEMBERED_STACKS] != digest) {
    self->logged[digest % REMEMBERED_STACKS] = digest;
    for (int i = 0; i < depth; i++) {
      uint64_t address = call_address(frames[i]);
      if (address) append(&self->log, (Entry){.kind = FRAME, .digest = address});
    }
  }
  append(&self->log, (Entry){.kind = kind, .digest = digest});
}
