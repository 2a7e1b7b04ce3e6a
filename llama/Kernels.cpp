//===- Kernels.cpp - Compiled functions, by their text --------------------===//

#include "Kernels.h"

#include "Log.h"
#include "bquant/Cache/Programs.h"
#include "bquant/Runtime/Executable.h"

#include <array>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <map>
#include <mutex>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace bquant::llama {

namespace {
struct Store {
  std::mutex lock;
  /// By key; null for one that failed.
  std::map<std::string, std::unique_ptr<Executable>> kernels;
};
} // namespace

/// Never destroyed: at exit, the driver may have shut down first.
static Store &getStore() {
  static Store &store = *new Store;
  return store;
}

const bquant_function *findKernel(const std::string &module,
                                  const std::string &target) {
  Store &store = getStore();
  std::string key = getTextKey(target, module);
  std::scoped_lock guard(store.lock);
  if (!store.kernels.contains(key)) {
    std::optional<Program> program = loadProgram(DiskCache(), key);
    if (!program)
      return nullptr;
    store.kernels[key] =
        std::make_unique<Executable>(*program, program->functions.front());
  }
  const std::unique_ptr<Executable> &kernel = store.kernels[key];
  return kernel ? &kernel->get() : nullptr;
}

/// Shows the compiler's progress until it ends, and returns its first error.
static std::string follow(int descriptor, const std::string &heading) {
  std::string error;
  bool isTerminal = isatty(STDERR_FILENO) != 0;
  std::fprintf(stderr, "bquant: %s", heading.c_str());
  FILE *output = fdopen(descriptor, "r");
  for (std::array<char, 1024> line;
       std::fgets(line.data(), line.size(), output);) {
    std::string text(line.data(), std::strcspn(line.data(), "\n"));
    if (text.starts_with('[') && isTerminal)
      std::fprintf(stderr, "\rbquant: %s %s", heading.c_str(), text.c_str());
    else if (text.starts_with('['))
      std::fputc('.', stderr);
    else if (error.ends_with(':'))
      error += " " + text;
    else if (size_t start = text.find("error: ");
             error.empty() && start != std::string::npos)
      error = text.substr(start + std::strlen("error: "));
  }
  std::fclose(output);
  std::fputc('\n', stderr);
  return error;
}

/// Returns why it failed, if it says.
static std::string runCompiler(const std::string &text,
                               const std::string &target, size_t count) {
  const char *given = std::getenv("BQUANT_COMPILER");
  std::string compiler = given ? given : BQUANT_COMPILER,
              flag = "--target=" + target;
  std::array<const char *, 5> arguments = {compiler.c_str(), "-",
                                           "--emit=cache", flag.c_str()};
  // A pipe would raise SIGPIPE in the engine if the compiler ended early.
  int input = memfd_create("bquant", MFD_CLOEXEC);
  std::array<int, 2> output;
  if (pwrite(input, text.data(), text.size(), 0) != std::ssize(text) ||
      pipe2(output.data(), O_CLOEXEC)) {
    std::string cause = std::strerror(errno);
    close(input);
    return cause;
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output[1], STDERR_FILENO);
  pid_t child = 0;
  int failure = posix_spawnp(&child, compiler.c_str(), &actions, nullptr,
                             const_cast<char **>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(input);
  close(output[1]);
  if (failure) {
    close(output[0]);
    return concat("cannot run '", compiler, "': ", std::strerror(failure));
  }
  std::string error =
      follow(output[0], concat("compiling ", count, " function",
                               count > 1 ? "s" : "", " for ", target, " "));
  int status = 0;
  waitpid(child, &status, 0);
  if (!error.empty())
    return error;
  return concat(
      "'", compiler,
      status
          ? "' failed"
          : "' is not of this plugin's build; run scripts/build-llama again");
}

void compileKernels(const std::set<std::string> &modules,
                    const std::string &target) {
  Store &store = getStore();
  std::vector<std::string> missing;
  std::string text;
  for (const std::string &module : modules) {
    if (findKernel(module, target))
      continue;
    std::scoped_lock guard(store.lock);
    if (store.kernels.contains(getTextKey(target, module)))
      continue;
    missing.push_back(module);
    text.append(module).append(kModuleSeparator);
  }
  if (missing.empty())
    return;

  // Without the lock, so that other contexts go on decoding.
  std::string cause = runCompiler(text, target, missing.size());
  for (const std::string &module : missing) {
    if (findKernel(module, target))
      continue;
    say("compiling failed, so ggml's kernels stay: " + cause);
    std::scoped_lock guard(store.lock);
    store.kernels.try_emplace(getTextKey(target, module));
  }
}

} // namespace bquant::llama
