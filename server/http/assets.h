#ifndef SKETCHD_SERVER_HTTP_ASSETS_H_
#define SKETCHD_SERVER_HTTP_ASSETS_H_

#include <map>
#include <string_view>

namespace sketchd::http {

// The page's files by name, from inside the program.
const std::map<std::string_view, std::string_view>& Assets();

}  // namespace sketchd::http

#endif  // SKETCHD_SERVER_HTTP_ASSETS_H_
