#include "coll_base/rules/json_tree.hpp"

#include <istream>
#include <nlohmann/json.hpp>
#include <streambuf>
#include <string>

#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

using Json = nlohmann::json;
using Kind = JsonValue::Kind;

/// Blanks the comments and trailing commas that people write but JSON lacks. All else keeps its place.
std::string as_strict_json(std::string_view text) {
  std::string result(text);
  bool in_string = false;
  std::size_t comma = std::string::npos;  // if nothing has followed it yet
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    const char c = rest.front();
    std::size_t comment = 0;
    if (in_string) {
      in_string = c != '"';
      if (c == '\\') ++i;
    } else if (c == '#' || rest.starts_with("//")) {
      comment = std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      const std::size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos) break;  // the parser reports it
      comment = end + 2;
    } else if (!is_blank(c) && c != '\n') {
      if (comma != std::string::npos && (c == '}' || c == ']')) result[comma] = ' ';
      comma = c == ',' ? i : std::string::npos;
      in_string = c == '"';
    }
    if (comment == 0) continue;
    result.replace(i, comment, comment, ' ');
    i += comment - 1;
  }
  return result;
}

/// The parser's events carry no position, so this tells how far it has read.
class Cursor : public std::streambuf {
 public:
  explicit Cursor(std::string& text) { setg(text.data(), text.data(), text.data() + text.size()); }
  std::size_t offset() const { return gptr() - eback(); }
};

class TreeBuilder final : public Json::json_sax_t {
 public:
  TreeBuilder(std::string_view text, std::string_view strict, const Cursor& cursor, Diagnostics& diagnostics)
      : text_(text), strict_(strict), cursor_(cursor), diagnostics_(diagnostics), open_(1) {}

  JsonValue take_root() { return std::move(open_.front().children.front()); }

  bool null() override { return add(Kind::other); }
  bool boolean(bool /*value*/) override { return add(Kind::other); }
  bool binary(binary_t& /*value*/) override { return add(Kind::other); }
  bool number_integer(number_integer_t /*value*/) override { return add(Kind::number); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return add(Kind::number); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return add(Kind::number); }
  bool string(string_t& /*value*/) override { return add(Kind::string); }
  bool key(string_t& /*value*/) override {
    key_ = take_token(Kind::string);
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return open(Kind::object); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& error) override {
    std::string_view cause = error.what();
    if (const std::size_t dash = cause.find(" - "); dash != std::string_view::npos)
      cause.remove_prefix(dash + 3);
    constexpr std::size_t longest_cause = 120;
    const std::size_t offset = std::min({position, text_.size(), text_.find_last_not_of(" \t\n") + 1});
    diagnostics_.fatal(text_.substr(offset == 0 ? 0 : offset - 1, 1), "bad JSON: {}",
                       printable(cause.substr(0, std::min(cause.find("; last read"), longest_cause))));
  }

 private:
  Span take_token(Kind kind) {
    const std::size_t start = strict_.find_first_not_of(" \t\n,:", end_);
    // The parser has looked one character past a number.
    end_ = kind == Kind::number ? std::min(text_.find_first_not_of("+-.0123456789eE", start), text_.size())
                                : cursor_.offset();
    return kind == Kind::string ? text_.substr(start + 1, end_ - start - 2)
                                : text_.substr(start, end_ - start);
  }

  JsonValue take_value(Kind kind) {
    JsonValue value{kind, std::exchange(key_, {}), take_token(kind), {}};
    if (++values_ > limits::items)
      diagnostics_.fatal(value.text, "more than the limit of {} values", limits::items);
    return value;
  }

  bool add(Kind kind) {
    open_.back().children.push_back(take_value(kind));
    return true;
  }

  bool open(Kind kind) {
    open_.push_back(take_value(kind));
    if (open_.size() - 1 > limits::json_depth) {
      diagnostics_.fatal(open_.back().text, "nested deeper than the limit of {} levels", limits::json_depth);
    }
    return true;
  }

  bool close() {
    end_ = cursor_.offset();
    open_[open_.size() - 2].children.push_back(std::move(open_.back()));
    open_.pop_back();
    return true;
  }

  std::string_view text_;
  std::string_view strict_;
  const Cursor& cursor_;
  Diagnostics& diagnostics_;
  std::vector<JsonValue> open_;  ///< the first holds the root
  Span key_;
  std::size_t end_ = 0;
  std::size_t values_ = 0;
};

}  // namespace

JsonValue parse_json(std::string_view text, Diagnostics& diagnostics) {
  std::string strict = as_strict_json(text);
  Cursor cursor(strict);
  std::istream stream(&cursor);
  TreeBuilder builder(text, strict, cursor, diagnostics);
  Json::sax_parse(stream, &builder);
  return builder.take_root();
}

}  // namespace tutti
