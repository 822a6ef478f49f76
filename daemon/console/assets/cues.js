// Draws the participant's cues, which are Cues of proto/console.proto.
class Cues {
  #pictures = new Map();
  #shown;
  hasBadPicture = false;

  constructor() {
    addEventListener("resize", () => this.#fit());
  }

  // Ahead of time, so that none comes late.
  fetch(paths) {
    for (const path of paths.filter(each => !this.#pictures.has(each))) {
      const picture = Object.assign(new Image(), {src: path + location.search, alt: ""});
      this.#pictures.set(path, picture);
      picture.decode().catch(() => this.hasBadPicture = true);
    }
  }

  // The one that began last, so that an event inside another takes its turn.
  static at(view, seconds) {
    const present = view.cues.filter(({onset_s, duration_s}) => seconds >= onset_s && seconds < onset_s + duration_s);
    return present.sort((a, b) => b.onset_s - a.onset_s || a.duration_s - b.duration_s)[0] ?? (seconds >= 0 ? view.rest : undefined);
  }

  show({text = "", picture = "", is_masked = false} = {}) {
    const shown = JSON.stringify([text, picture, is_masked]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    byId("cue").textContent = text;
    byId("picture").replaceChildren(...picture ? [this.#pictures.get(picture)] : []);
    byId("fixation").classList.toggle("go", is_masked);
    this.#fit();
  }

  #fit() {
    const cue = byId("cue");
    for (let vmin = 8; vmin > 1; vmin *= 0.9) {
      cue.style.fontSize = `${vmin}vmin`;
      if (cue.scrollHeight <= cue.clientHeight) break;
    }
  }
}
