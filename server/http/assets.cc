#include "server/http/assets.h"

// clang-format off
#define SKETCHD_ASSET(symbol, name, path)                   \
  asm(".pushsection .rodata\n"                              \
      "sketchd_" #symbol ": .incbin \"" path "\"\n"         \
      "sketchd_" #symbol "_end: .popsection");              \
  extern "C" [[gnu::visibility("hidden")]] const char       \
      sketchd_##symbol[], sketchd_##symbol##_end[];
// clang-format on
#include "assets.inc"
#undef SKETCHD_ASSET

namespace sketchd::http {

const std::map<std::string_view, std::string_view>& Assets() {
  static const auto& assets = *new std::map<std::string_view, std::string_view>{
#define SKETCHD_ASSET(symbol, name, path) \
  {name, {sketchd_##symbol, sketchd_##symbol##_end}},
#include "assets.inc"
  };
  return assets;
}

}  // namespace sketchd::http
