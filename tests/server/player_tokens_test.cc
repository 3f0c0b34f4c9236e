// Which JWTs let a player in. Those that are made here are signed by the openssl command, and not
// by the server's library.

#include <csignal>
#include <ctime>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"

#include "support/players.h"

namespace orrery::test {
namespace {

class PlayerTokens : public PlayersTest {
 protected:
  std::string Shell(const std::string& script) const {
    const Finished run = RunShell("set -o pipefail; cd " + scratch.path() + "; " + script, "");
    EXPECT_EQ(run.status, 0) << script << run.err;
    return run.out;
  }

  // `signing` has the options of `openssl dgst`, or is empty for no signature.
  std::string Jwt(const std::string& header, const std::string& claims,
                  const std::string& signing) const {
    const std::string body = absl::WebSafeBase64Escape(header) + "." +
                             absl::WebSafeBase64Escape(absl::StrReplaceAll(
                                 claims, {{"SOON", std::to_string(std::time(nullptr) + 600)}}));
    if (signing.empty()) return body + ".";
    return body + "." +
           absl::WebSafeBase64Escape(
               Shell("printf %s " + body + " | openssl dgst -binary " + signing));
  }
  std::string Hs256(const std::string& claims) const {
    return Jwt(R"({"alg":"HS256"})", claims, "-sha256 -hmac " + secret);
  }

  absl::Status Try(const std::string& token) const { return As(token).Open("default").status(); }

  static constexpr char kAnn[] = R"({"sub":"ann","worlds":["default"],"exp":SOON})";
};

TEST_F(PlayerTokens, EachClaimIsChecked) {
  Start({"--player-issuer", "login", "--player-audience", "game"});
  const auto with = [&](const std::string& from, const std::string& to) {
    return Try(Hs256(absl::StrReplaceAll(
        R"({"sub":"ann","worlds":["default"],"exp":SOON,"iss":"login","aud":["web","game"]})",
        {{from, to}})));
  };
  EXPECT_TRUE(with("ann", "ann").ok());
  EXPECT_TRUE(with(R"(["web","game"])", R"("game")").ok());
  EXPECT_TRUE(with("SOON", "SOON.5").ok());
  EXPECT_TRUE(with("SOON", "253402300799").ok());
  EXPECT_TRUE(with("web", std::string(12'000, 'w')).ok());
  EXPECT_FAILS(with("SOON", "SOON000"), kUnauthenticated, "in seconds");
  EXPECT_FAILS(Try(Jwt(R"({"alg":"HS256","typ":"at+jwt"})", kAnn, "-sha256 -hmac " + secret)),
               kUnauthenticated, "header typ");
  EXPECT_FAILS(with("SOON", "1000"), kUnauthenticated, "has expired");
  EXPECT_FAILS(with("SOON", R"("SOON")"), kUnauthenticated, "needs the claim exp");
  EXPECT_FAILS(with(R"("exp")", R"("pxe")"), kUnauthenticated, "needs the claim exp");
  EXPECT_FAILS(with("SOON", R"(SOON,"nbf":SOON)"), kUnauthenticated, "not valid yet");
  EXPECT_FAILS(with("login", "other"), kUnauthenticated, "issuer");
  EXPECT_FAILS(with(R"("game")", R"("games")"), kUnauthenticated, "audience");
  EXPECT_FAILS(with(R"("ann")", "7"), kUnauthenticated, "claim sub");
  EXPECT_FAILS(with("ann", std::string(257, 'a')), kUnauthenticated, "claim sub");
  EXPECT_FAILS(with("ann", R"(ann\u0000x)"), kUnauthenticated, "");
  EXPECT_FAILS(with("default", "lobby"), kPermissionDenied, "doesn't list default");
  EXPECT_FAILS(Try(""), kUnauthenticated, "needs a token");
  const std::string good = Hs256(kAnn);
  for (const std::size_t cut : {1, 20, 43})
    EXPECT_FAILS(Try(good.substr(0, good.size() - cut)), kUnauthenticated, "not signed");
  EXPECT_TRUE(Try(Mint("ann --player-issuer login --player-audience game")).ok());
}

TEST_F(PlayerTokens, TheKeyFixesTheAlgorithm) {
  Shell(
      "openssl genrsa -out private.pem 2048 && openssl pkey -in private.pem -pubout -out "
      "public.pem");
  Start({"--player-key", scratch.path() + "/public.pem"});
  const std::string good = Jwt(R"({"alg":"RS256"})", kAnn, "-sha256 -sign private.pem");
  EXPECT_TRUE(Try(good).ok());
  const std::string as_secret = "-sha256 -mac HMAC -macopt hexkey:" +
                                absl::BytesToHexString(ReadFile(scratch.path() + "/public.pem"));
  for (const std::string& token :
       {Jwt(R"({"alg":"none"})", kAnn, ""), Jwt(R"({"alg":"RS256"})", kAnn, ""),
        Jwt("{}", kAnn, ""), Jwt(R"({"alg":"HS256"})", kAnn, as_secret),
        Jwt(R"({"alg":"RS384"})", kAnn, "-sha384 -sign private.pem"),
        Jwt(R"({"alg":"RS256","crit":["x"]})", kAnn, "-sha256 -sign private.pem"),
        Jwt(R"({"alg":"RS256"})", "[1]", "-sha256 -sign private.pem"),
        Jwt(R"({"alg":"RS256"})", R"({"sub":"bob","worlds":["default"],"exp":SOON})", "") +
            good.substr(good.rfind('.') + 1),
        good.substr(0, good.size() - 8), std::string(".."), std::string("a.b.c")})
    EXPECT_FAILS(Try(token), kUnauthenticated, "the player's token") << token;
}

TEST_F(PlayerTokens, AReloadEndsTheStreamsOfAKeyThatIsGoneAndNoOthers) {
  Shell(
      "for k in old new; do openssl ecparam -name prime256v1 -genkey -noout -out $k.key; done; "
      "openssl pkey -in old.key -pubout -out keys.pem;"
      "openssl req -new -x509 -key new.key -subj /CN=login -out new.crt");
  Start({"--player-key", scratch.path() + "/keys.pem"});
  Define("CREATE QUERY who() AS SELECT caller(); GRANT who TO PLAYERS");
  const std::string old_token = Mint("ann --signing-key " + scratch.path() + "/old.key");
  const std::string new_token = Mint("bob --signing-key " + scratch.path() + "/new.key");
  const auto reload = [&](const std::string& edit, const std::string& logged, std::size_t times) {
    Shell(edit);
    server->Signal(SIGHUP);
    server->AwaitLog(logged, times);
  };
  Watcher of_old = OrThrow(OrThrow(As(old_token).Open("default")).Watch("CALL who()"));
  EXPECT_EQ(Spell(OrThrow(of_old.Next()).enter), "'ann'");
  EXPECT_FAILS(Try(new_token), kUnauthenticated, "not signed");
  reload("sed 's/$/\\r/' new.crt >>keys.pem", "key again", 1);
  EXPECT_TRUE(Try(new_token).ok());
  reload("echo nothing >keys.pem", "the old tokens still hold", 1);
  EXPECT_TRUE(Try(old_token).ok());
  reload("cp new.crt keys.pem", "key again", 2);
  EXPECT_FAILS(NextNews(of_old), kUnauthenticated, "not signed");
  EXPECT_TRUE(Try(new_token).ok());
}

TEST_F(PlayerTokens, OneThatExpiresEndsItsStream) {
  Start();
  Define(
      "CREATE QUERY who() AS SELECT caller(); GRANT who TO PLAYERS; CREATE RESOURCE Left (n i32);"
      "CREATE PROCEDURE leave() ON DISCONNECT { UPDATE Left.n += 1 }");
  Watcher watcher = OrThrow(Join("ann --valid-for 2s").Watch("CALL who()"));
  OrThrow(watcher.Next());
  EXPECT_FAILS(NextNews(watcher), kUnauthenticated, "has expired");
  EXPECT_TRUE(Becomes("SELECT Left.n", "1"));
}

TEST_F(PlayerTokens, AKeyFileThatIsWrongStopsTheStartAndSaysWhy) {
  Shell(
      "openssl genrsa -out small.key 1024; openssl pkey -in small.key -pubout -out small.pem; : "
      ">empty; iconv -t UTF-16 secret >wide; openssl ecparam -name secp256k1 -genkey -noout | "
      "openssl pkey -pubout -out curve.pem");
  for (const auto& [flags, words] : std::vector<std::pair<std::string, std::string>>{
           {"--player-key small.key", "has a private key"},
           {"--player-key small.pem", "2048 bits"},
           {"--player-key curve.pem", "P-256"},
           {"--player-key secret", "--player-secret-file"},
           {"--player-secret-file small.pem", "use --player-key"},
           {"--player-secret-file empty", "is empty"},
           {"--player-secret-file wide", "UTF-16"},
           {"--player-secret-file gone", "can't read"},
           {"--player-issuer x", "need --player-key"},
           {"--player-key ''", "is empty"}}) {
    const Finished run = RunShell(
        "cd " + scratch.path() + "; orreryd --in-memory --listen 127.0.0.1:0 " + flags, "");
    EXPECT_EQ(run.status, 2) << flags;
    EXPECT_THAT(run.err, testing::HasSubstr(words));
    EXPECT_THAT(run.err, testing::Not(testing::HasSubstr(secret)));
  }
}

}  // namespace
}  // namespace orrery::test
