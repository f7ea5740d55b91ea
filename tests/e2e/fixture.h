#ifndef SKETCHD_TESTS_E2E_FIXTURE_H_
#define SKETCHD_TESTS_E2E_FIXTURE_H_

#include <google/protobuf/text_format.h>

#include "client/client.h"
#include "tests/support/checks.h"
#include "tests/support/keys.h"
#include "tests/support/process.h"

namespace sketchd {

// A message from its text format.
template <class Message>
Message Proto(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message))
      << text;
  return message;
}

// The real server, and a client for it.
class WithServer : public testing::Test {
 protected:
  explicit WithServer(std::vector<std::string> flags = {})
      : server_(std::move(flags)) {}

  void Restart(int signal) {
    server_.Stop(signal);
    server_.Start();
  }

  // Runs sketchctl. Out expects it to succeed.
  Exit Ctl(std::vector<std::string> arguments, std::string_view input = "") {
    arguments.insert(arguments.begin(), {"--server", server_.address()});
    return RunProgram("sketchctl", std::move(arguments), input);
  }
  std::string Out(std::vector<std::string> arguments,
                  std::string_view input = "") {
    const Exit exit = Ctl(std::move(arguments), input);
    EXPECT_EQ(exit.code, 0) << exit.err;
    return exit.out;
  }

  ServerProcess server_;
  client::Client client_{server_.address()};
};

}  // namespace sketchd

#endif  // SKETCHD_TESTS_E2E_FIXTURE_H_
