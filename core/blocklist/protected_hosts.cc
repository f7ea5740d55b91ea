#include "core/blocklist/protected_hosts.h"

#include <deque>

namespace sketchd::blocklist {

RuleSet DefaultProtectedHosts() {
  std::vector<Rule> hosts;
  for (const char* host : {"1drv.ms",
                           "archive.org",
                           "bit.ly",
                           "bitbucket.org",
                           "blob.core.windows.net",
                           "cdn.discordapp.com",
                           "cdn.jsdelivr.net",
                           "docs.google.com",
                           "drive.google.com",
                           "dropbox.com",
                           "firebasestorage.googleapis.com",
                           "github.com",
                           "gitlab.com",
                           "onedrive.live.com",
                           "pastebin.com",
                           "r2.dev",
                           "raw.githubusercontent.com",
                           "s3.amazonaws.com",
                           "sharepoint.com",
                           "sites.google.com",
                           "storage.googleapis.com",
                           "t.co",
                           "t.me",
                           "tinyurl.com",
                           "weebly.com",
                           "wordpress.com"}) {
    hosts.push_back(HostRule(Scope::kHost, host));
  }
  return RuleSet::Of(std::move(hosts));
}

RuleSet RulesCovering(const RuleSet& hosts) {
  std::deque<std::string> twins;
  std::vector<Rule> rules;
  for (const Rule host : hosts) {
    std::string_view name = twins.emplace_back("www." + std::string(host.text));
    rules.push_back(host);
    rules.push_back(HostRule(Scope::kHost, name));
    for (size_t dot = 0; dot != name.npos; name.remove_prefix(dot + 1)) {
      rules.push_back(HostRule(Scope::kDomain, name));
      dot = name.find('.');
    }
  }
  return RuleSet::Of(std::move(rules));
}

}  // namespace sketchd::blocklist
