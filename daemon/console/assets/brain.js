// Three planes or a mosaic of a BrainView.
class BrainPanel {
  #view;
  #cursor = [0.5, 0.35, 0.4];  // As shares of each axis.
  #focus;  // Where the daemon last said to look.
  #tiles = [];
  #isAsking = false;
  #isStale = false;

  constructor(ask) {
    this.ask = ask;
    this.canvas = document.querySelector("#slices canvas");
    byId("image").onchange = byId("overlay").onchange = () => this.refresh();
    byId("layout").onchange = () => this.#draw();
    new ResizeObserver(() => this.#draw()).observe(this.canvas);
    this.canvas.onpointerdown = this.canvas.onpointermove = event => event.buttons && this.#point(event);
    this.canvas.onkeydown = event => this.#step(event);
  }

  offer({map_names, feeds_back_regions}) {
    offer(byId("overlay"), [["mask", "Mask"], ["none", "No overlay"], ["activation", "Activation"], ["regions", "Regions"],
      ...map_names.map((name, i) => [`weights ${i}`, `Weights: ${name}`])], feeds_back_regions ? "regions" : "mask");
  }

  // One request at a time, so a slow page only skips volumes.
  async refresh() {
    this.#isStale = true;
    if (this.#isAsking || document.hidden) return;
    this.#isAsking = true;
    while (this.#isStale) {
      this.#isStale = false;
      const [overlay, index] = byId("overlay").value.split(" ");
      const view = await this.ask({brain: {image: byId("image").value, overlay, class_index: Number(index ?? 0)}});
      if (view) this.#show(view);
      await new Promise(resolve => setTimeout(resolve, 400));
    }
    this.#isAsking = false;
  }

  #show(view) {
    byId("legend").textContent = view.legend || "No volume yet.";
    if (!this.#view && Math.min(...view.size) < 8) byId("layout").value = "mosaic";  // A thin slab has one plane.
    this.#view = view.image ? {...view, image: atob(view.image), overlay: atob(view.overlay)} : undefined;
    if (view.focus.length > 0 && String(view.focus) !== this.#focus) this.#cursor = view.focus.slice();
    this.#focus = String(view.focus);
    this.#draw();
  }

  #slice(across, up, through, index) {
    const {size, image, overlay} = this.#view, strides = [1, size[0], size[0] * size[1]];
    const pixels = new ImageData(size[across], size[up]);
    for (let i = 0; i < pixels.width * pixels.height; ++i) {
      const voxel = i % pixels.width * strides[across] + (pixels.height - 1 - Math.floor(i / pixels.width)) * strides[up] + index * strides[through];
      const grey = image.charCodeAt(voxel), strength = (overlay.charCodeAt(voxel) << 24 >> 24) / 127;
      (strength > 0 ? [255, 165, 0] : [60, 170, 255]).forEach((paint, c) => pixels.data[4 * i + c] = grey + Math.abs(strength) * (paint - grey));
      pixels.data[4 * i + 3] = 255;
    }
    const canvas = new OffscreenCanvas(pixels.width, pixels.height);
    canvas.getContext("2d").putImageData(pixels, 0, 0);
    return canvas;
  }

  #indexOn = axis => Math.min(Math.floor(this.#cursor[axis] * this.#view.size[axis]), this.#view.size[axis] - 1);

  // Tiles, placed in mm.
  #lay(mm) {
    const {size} = this.#view, {width, height} = this.canvas;
    const tile = (across, up, through, index, left, top) => ({across, up, through, index, left, top, width: mm[across], height: mm[up]});
    if (byId("layout").value === "planes") {
      const side = Math.max(mm[1], 2 * mm[2]), at = this.#indexOn;
      return [tile(0, 1, 2, at(2), 0, (side - mm[1]) / 2), tile(0, 2, 1, at(1), mm[0], side / 2 - mm[2]), tile(1, 2, 0, at(0), mm[0], side / 2)];
    }
    const through = size.indexOf(Math.min(...size)), [across, up] = [0, 1, 2].filter(axis => axis !== through);
    const count = Math.min(size[through], 36);
    const columns = Math.min(count, Math.ceil(Math.sqrt(count * width / height * mm[up] / mm[across])));
    return Array.from({length: count}, (_, i) => tile(across, up, through, Math.floor((i + 0.5) * size[through] / count),
      i % columns * mm[across], Math.floor(i / columns) * mm[up]));
  }

  #draw() {
    const {canvas} = this;
    [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map(length => length * devicePixelRatio);
    if (!this.#view) return;
    const tiles = this.#lay(this.#view.size.map((count, axis) => count * this.#view.voxel_mm[axis]));
    const right = Math.max(...tiles.map(tile => tile.left + tile.width)), bottom = Math.max(...tiles.map(tile => tile.top + tile.height));
    const scale = Math.min(canvas.width / right, canvas.height / bottom), ctx = canvas.getContext("2d");
    this.#tiles = tiles.map(tile => ({...tile, width: tile.width * scale, height: tile.height * scale,
      left: (tile.left - right / 2) * scale + canvas.width / 2, top: (tile.top - bottom / 2) * scale + canvas.height / 2}));
    Object.assign(ctx, {fillStyle: "#ffffff50", font: `${12 * devicePixelRatio}px system-ui`});
    for (const {across, up, through, index, left, top, width, height} of this.#tiles) {
      ctx.drawImage(this.#slice(across, up, through, index), left, top, width, height);
      if (byId("layout").value !== "planes") continue;
      ctx.fillRect(left + this.#cursor[across] * width, top, 1, height);
      ctx.fillRect(left, top + (1 - this.#cursor[up]) * height, width, 1);
    }
    ctx.fillStyle = "#9aa7b6";
    if (tiles[0].across === 0) ctx.fillText("L", Math.max(this.#tiles[0].left, 2), canvas.height / 2);
  }

  #point({offsetX, offsetY}) {
    for (const tile of this.#tiles) {
      const x = (offsetX * devicePixelRatio - tile.left) / tile.width, y = (offsetY * devicePixelRatio - tile.top) / tile.height;
      if (x < 0 || x > 1 || y < 0 || y > 1) continue;
      Object.assign(this.#cursor, {[tile.across]: x, [tile.up]: 1 - y, [tile.through]: (tile.index + 0.5) / this.#view.size[tile.through]});
    }
    this.#draw();
  }

  #step(event) {
    const key = ["ArrowLeft", "ArrowRight", "ArrowDown", "ArrowUp", "PageDown", "PageUp"].indexOf(event.key), axis = key >> 1;
    if (key < 0 || !this.#view) return;
    event.preventDefault();
    this.#cursor[axis] = Math.min(Math.max(this.#cursor[axis] + (key % 2 ? 1 : -1) / this.#view.size[axis], 0), 1);
    this.#draw();
  }
}
