sketchd_library(redis
  SOURCES
    command.cc
    command_reader.cc
    connection.cc
    connection_commands.cc
    count_commands.cc
    digest_commands.cc
    dump_commands.cc
    errors.cc
    filter_commands.cc
    key_commands.cc
    outbox.cc
    own_commands.cc
    redis_server.cc
    replies.cc
    request.cc
    server_commands.cc
    session.cc
    stash.cc
  PUBLIC sketchd::service sketchd::net
  PRIVATE absl::random_random absl::strings)
target_compile_definitions(sketchd_redis PRIVATE SKETCHD_VERSION="${PROJECT_VERSION}")
# As for sketchd_service.
target_compile_options(sketchd_redis PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
