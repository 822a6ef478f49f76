/* A site plugin with one of each part. Build it with
 *   cc -shared -fPIC -I include examples/site_plugin.c -o site_plugin.so */
#include <boldloop/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Source "raw:FILE": a file or pipe from a reconstruction computer. It holds one line of text with
 * the TR, three sizes and twelve affine entries, and then volumes of 32-bit floats. */

static void* open_raw(const char* url) { return fopen(strchr(url, ':') + 1, "rb"); }

static void close_file(void* file) { fclose(file); }

static void read_raw(void* file, BoldloopHost* host) {
  BoldloopVolume volume;
  double tr_s;
  int fields =
      fscanf(file, "%lf %d %d %d", &tr_s, &volume.size[0], &volume.size[1], &volume.size[2]);
  for (int i = 0; i < 12; ++i) fields += fscanf(file, "%lf", &volume.to_world_mm[i]);
  if (fields != 16 || fgetc(file) != '\n') return;

  const size_t count = (size_t)volume.size[0] * volume.size[1] * volume.size[2];
  volume.voxels = calloc(count, sizeof(float));
  for (int index = 0; volume.voxels && !host->is_stopping(host); ++index) {
    if (fread(volume.voxels, sizeof(float), count, file) != count) break;
    host->volume(host, "raw", index, tr_s, &volume);
  }
  host->run_end(host, "raw");
  free(volume.voxels);
}

/* Stage "clip:LIMIT": holds voxels to a limit, and rejects a volume if a tenth of them pass it. */

static void* open_clip(const char* options) {
  float* limit = atof(options) > 0 ? malloc(sizeof *limit) : NULL;
  if (limit) *limit = (float)atof(options);
  return limit;
}

static int clip(void* state, BoldloopVolume* volume) {
  const float limit = *(float*)state;
  const int count = volume->size[0] * volume->size[1] * volume->size[2];
  int clipped = 0;
  for (int i = 0; i < count; ++i) {
    if (volume->voxels[i] <= limit) continue;
    volume->voxels[i] = limit;
    ++clipped;
  }
  return clipped < count / 10;
}

/* Sink "log:FILE": appends each message to a file on a local disk. */

static void* open_log(const char* url) { return fopen(strchr(url, ':') + 1, "a"); }

static void append(void* file, const char* json) {
  fprintf(file, "%s\n", json);
  fflush(file);
}

const BoldloopPlugin* boldloop_plugin_v1(void) {
  static const BoldloopPlugin plugin = {
      .source = {.name = "raw", .open = open_raw, .run = read_raw, .close = close_file},
      .stage = {.name = "clip", .open = open_clip, .process = clip, .close = free},
      .sink = {.name = "log", .open = open_log, .publish = append, .close = close_file},
  };
  return &plugin;
}
