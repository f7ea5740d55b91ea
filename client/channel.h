#ifndef SKETCHD_CLIENT_CHANNEL_H_
#define SKETCHD_CLIENT_CHANNEL_H_

#include <grpcpp/channel.h>

#include <memory>
#include <string>

#include "client/credentials.h"

namespace sketchd::client {

// Every call on it carries the token, if there is one.
std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address,
                                           const Credentials& credentials);

}  // namespace sketchd::client

#endif  // SKETCHD_CLIENT_CHANNEL_H_
