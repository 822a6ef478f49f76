#include "plugins/registry/site_plugins.h"

#include <boldloop/plugin.h>
#include <dlfcn.h>

#include <future>

#include "base/error.h"
#include "base/json.h"
#include "plugins/registry/registry.h"
#include "plugins/transport/asio.h"
#include "preprocess/site_stages.h"
#include "proto/feedback.pb.h"

namespace boldloop {
namespace {

using AffineRows = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>;
using PluginState = std::unique_ptr<void, std::function<void(void*)>>;

PluginState open_part(const auto& part, const std::string& argument) {
  PluginState state(part.open(argument.c_str()), [close = part.close](void* opened) {
    if (close != nullptr) close(opened);
  });
  if (!state)
    throw InputError(R"(the plugin "{}" refused "{}". See its own documentation.)", part.name,
                     argument);
  return state;
}

class PluginStage final : public SiteStage {
 public:
  PluginStage(const BoldloopPlugin& plugin, const std::string& options)
      : plugin_(&plugin), state_(open_part(plugin.stage, options)) {
    if (plugin_->stage.begin_run != nullptr) plugin_->stage.begin_run(state_.get());
  }

  bool process(Volume& volume) override {
    BoldloopVolume view{{}, {}, volume.voxels.data()};
    Eigen::Array3i::Map(view.size) = volume.grid.size;
    AffineRows::Map(view.to_world_mm) = volume.grid.to_world.affine();
    return plugin_->stage.process(state_.get(), &view) != 0;
  }

 private:
  const BoldloopPlugin* plugin_;
  PluginState state_;
};

class PluginSink final : public Sink {
 public:
  PluginSink(const BoldloopPlugin& plugin, const std::string& url)
      : plugin_(&plugin), url_(url), state_(open_part(plugin.sink, url)) {}

  void publish(const pb::Feedback& message) override {
    plugin_->sink.publish(state_.get(), body_to_json(message).c_str());
  }
  [[nodiscard]] std::string url() const override { return url_; }

 private:
  const BoldloopPlugin* plugin_;
  std::string url_;
  PluginState state_;
};

class PluginSource final : public Source, private BoldloopHost {
 public:
  PluginSource(const BoldloopPlugin& plugin, const std::string& url, SourceContext context)
      : BoldloopHost{on_volume, on_run_end,
                     [](BoldloopHost* host) { return self(host).stop_.stop_requested() ? 1 : 0; }},
        url_(url),
        context_(std::move(context)),
        state_(open_part(plugin.source, url)),
        thread_([this, run = plugin.source.run](const std::stop_token& stop) {
          stop_ = stop;
          run(state_.get(), this);
        }) {}

  [[nodiscard]] std::string url() const override { return url_; }

 private:
  static PluginSource& self(BoldloopHost* host) { return static_cast<PluginSource&>(*host); }

  static void on_volume(BoldloopHost* host, const char* run_id, int index, double tr_s,
                        const BoldloopVolume* volume) {
    try {
      check_run_id(run_id);
      Eigen::Affine3d to_world = Eigen::Affine3d::Identity();
      to_world.affine() = AffineRows::Map(volume->to_world_mm);
      const Grid grid =
          checked_grid(Eigen::Array3i::Map(volume->size).cast<std::int64_t>(), to_world);
      Arrival arrival{
          .run_id = run_id,
          .index = checked_volume_count(index + 1.0) - 1,
          .tr_s = tr_s,
          .volume = pack({grid, Eigen::ArrayXf::Map(volume->voxels, grid.voxel_count())}),
          .time = Clock::now(),
          .origin = "site plugin"};
      self(host).call([arrival = std::move(arrival)](SourceListener& listener) mutable {
        listener.on_volume(std::move(arrival));
      });
    } catch (const InputError& error) {
      self(host).call([error](SourceListener& listener) {
        report_bad_messages(listener, "a plugin's volume")(error.what());
      });
    }
  }

  static void on_run_end(BoldloopHost* host, const char* run_id) {
    self(host).call(
        [id = std::string(run_id)](SourceListener& listener) { listener.on_run_end(id, 0); });
  }

  // Waits for the event loop, so that a fast plugin cannot fill the memory.
  void call(std::function<void(SourceListener&)> work) {
    const auto done = std::make_shared<std::promise<void>>();
    const auto future = done->get_future();
    boost::asio::post(context_.loop, [this, done, work = std::move(work)] {
      work(context_.listener);
      done->set_value();
    });
    while (!stop_.stop_requested() &&
           future.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    }
  }

  std::string url_;
  SourceContext context_;
  PluginState state_;
  std::stop_token stop_;
  std::jthread thread_;
};

}  // namespace

void load_site_plugin(const std::string& path) {
  // An absolute path, so that no library of the same name is found elsewhere.
  void* const library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto entry =
      library == nullptr
          ? nullptr
          : reinterpret_cast<decltype(&boldloop_plugin_v1)>(dlsym(library, "boldloop_plugin_v1"));
  if (entry == nullptr) {
    throw InputError("{}: is not a boldloop plugin ({}). Check plugins.libraries.", path,
                     dlerror());  // NOLINT(concurrency-mt-unsafe)
  }
  const BoldloopPlugin* plugin = entry();
  const auto is_whole = [](const auto& part, auto work) {
    return part.name == nullptr || (part.open != nullptr && work != nullptr);
  };
  if (plugin == nullptr || !is_whole(plugin->source, plugin->source.run) ||
      !is_whole(plugin->stage, plugin->stage.process) ||
      !is_whole(plugin->sink, plugin->sink.publish)) {
    throw InputError("{}: a part that it names lacks its functions. See boldloop/plugin.h.", path);
  }
  if (plugin->source.name != nullptr) {
    register_source(plugin->source.name,
                    [plugin](const std::string& url, const SourceContext& context) {
                      return std::make_unique<PluginSource>(*plugin, url, context);
                    });
  }
  if (plugin->stage.name != nullptr) {
    register_site_stage(plugin->stage.name, [plugin](const std::string& options) {
      return std::make_unique<PluginStage>(*plugin, options);
    });
  }
  if (plugin->sink.name != nullptr) {
    register_sink(plugin->sink.name, [plugin](const std::string& url, const SinkContext&) {
      return std::make_unique<PluginSink>(*plugin, url);
    });
  }
}

}  // namespace boldloop
