// Prints 2.

#include <iostream>

#include "core/sketch/any_sketch.h"

int main() {
  auto visitors = sketchd::HyperLogLog::Create({}).value();
  if (!visitors.Add({{"ann", "bob", "ann"}}).ok()) return 1;
  std::cout << visitors.Distinct().estimate << '\n';
}
