//===- MapFile.h - A file in memory -----------------------------*- C++ -*-===//

#ifndef BQUANT_EXAMPLES_ENGINE_MAPFILE_H
#define BQUANT_EXAMPLES_ENGINE_MAPFILE_H

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <span>
#include <stdexcept>

/// The mapping lasts as long as the program.
inline std::span<const char> mapFile(const std::string &path) {
  size_t bytes = std::filesystem::file_size(path);
  int file = open(path.c_str(), O_RDONLY);
  void *data = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (data == MAP_FAILED)
    throw std::runtime_error("cannot map '" + path + "'");
  return {static_cast<const char *>(data), bytes};
}

#endif // BQUANT_EXAMPLES_ENGINE_MAPFILE_H
