// boldloop-import workbook|conditions FILE prints the file as text for boldloop to read. With
// status 2, what it prints is the cause and the remedy.

#include <unistd.h>

#include <iostream>

#include "base/error.h"
#include "base/memory.h"
#include "plugins/importer/importer.h"

int main(int count, char** arguments) {
  constexpr unsigned kPatienceSeconds = 4;
  constexpr std::size_t kMemoryBytes = 256 << 20;
  if (count != 3) return 1;
  try {
    alarm(kPatienceSeconds);
    boldloop::limit_memory(kMemoryBytes);
    const bool is_workbook = std::string_view(arguments[1]) == "workbook";
    std::cout << (is_workbook ? boldloop::workbook_as_text
                              : boldloop::conditions_as_text)(arguments[2]);
    return 0;
  } catch (const boldloop::InputError& error) {
    std::cout << error.what();
    return 2;
  } catch (...) {
    return 1;
  }
}
