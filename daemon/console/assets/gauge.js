// The feedback on the participant's screen. Volumes are StageVolumes of proto/console.proto.
class Gauge {
  #latest;    // The last volume, with the time that it came.
  #lagSeconds;  // From a volume's time in its run until it comes, when nothing holds it up.
  #feedback;  // The last one with something to show.

  // The backlog of a stall, be it the export's, the network's or this page's, is passed over.
  take(volume, atSeconds, trSeconds) {
    const last = this.#latest, gapTrs = (atSeconds - last?.atSeconds) / trSeconds, lagSeconds = atSeconds - volume.time_s;
    const isOnPace = last?.run !== volume.run || last.volume >= volume.volume || (gapTrs > 0.8 && gapTrs < 2.5);
    this.#lagSeconds = isOnPace ? lagSeconds : Math.min(lagSeconds, this.#lagSeconds);
    this.#latest = {...volume, atSeconds};
    if (volume.feedback !== undefined && lagSeconds - this.#lagSeconds < Math.max(0.9 * trSeconds, 1)) this.#feedback = this.#latest;
  }

  // By the volumes alone, each of which is taken to come as soon as it is whole.
  secondsIn(view, atSeconds) {
    return this.#latest?.run === view.run ? atSeconds - this.#lagSeconds + view.tr_s : undefined;
  }

  // Gives the volume whose feedback is drawn for the first time, if there is one.
  show(kind, atSeconds, lifeSeconds) {
    const shown = this.#feedback, isFresh = atSeconds - shown?.atSeconds < lifeSeconds;
    for (const name of ["thermometer", "disc"]) byId(name).hidden = !isFresh || name !== kind;
    if (!isFresh || shown.isShown) return undefined;
    document.body.style.setProperty("--value", shown.feedback);
    document.body.style.setProperty("--threshold", shown.threshold);
    byId(kind).classList.toggle("reward", shown.reward);
    return Object.assign(shown, {isShown: true});
  }
}
