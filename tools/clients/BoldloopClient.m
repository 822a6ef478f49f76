classdef BoldloopClient < handle
  % A stimulus program's link to boldloop's tcp:// sink, for MATLAB from R2020b, or for Octave
  % with its instrument-control package.
  %
  %   client = BoldloopClient('127.0.0.1', 5556);
  %   while running
  %     value = client.feedback();
  %     if ~isempty(value), draw(value); end
  %   end
  %
  % Only connecting can wait. If the daemon goes away, the client tries again once a second, or
  % less often where a try is slow, and then sends the run's triggers and markers again.

  properties (SetAccess = private)
    latest = []  % The newest message that carried feedback, with reward, volume and the rest.
  end

  properties (Access = private)
    host
    port
    clock
    link = []
    triedAt
    retryS = 1
    token
    startS = []
    triggerCount = 0
    said = cell(0, 2)  % A row for each request: the request, and when it was said.
    runClock
    scanS
    lastTriggerS
    newScanS = 15  % A trigger after so long a silence begins a scan, even without beginRun.
    followsClock = false
    received = ''
    isFresh = false
  end

  methods
    function self = BoldloopClient(host, port, clock)
      % clock gives seconds, as @GetSecs does. Any timeS given later was read from it.
      if exist('OCTAVE_VERSION', 'builtin'), pkg('load', 'instrument-control'); end
      origin = tic;
      if nargin < 3, clock = @() toc(origin); end
      self.host = host;
      self.port = port;
      self.clock = clock;
      self.connect();
      self.beginRun();
    end

    function beginRun(self)
      % Call it before each run's first trigger. It drops feedback that is left from the last.
      [~, self.token] = fileparts(tempname());
      self.startS = [];
      self.triggerCount = 0;
      self.said = cell(0, 2);
      self.runClock = struct('start_s', 0, 'rate', 1);
      [self.scanS, self.lastTriggerS] = deal(0);
      self.followsClock = false;
      self.poll();
      self.latest = [];
      self.isFresh = false;
    end

    function trigger(self, timeS)
      % Report every one of the scanner's triggers, or only each run's first.
      if nargin < 2, timeS = self.clock(); end
      if isempty(self.startS), self.startS = timeS; end
      if self.since(timeS) > self.lastTriggerS + self.newScanS
        self.scanS = self.since(timeS);
        self.runClock = struct('start_s', self.scanS, 'rate', 1);
      end
      self.lastTriggerS = self.since(timeS);
      self.say(timeS, 'action', 'trigger', 'volume', self.triggerCount, 'follows_clock', self.followsClock);
      self.triggerCount = self.triggerCount + 1;
    end

    function seconds = runTimeS(self, timeS)
      % The time in the run's schedule, to time cues by. Until the first volume's message it counts
      % from the first trigger. Then it follows the daemon's clock, which passes over stray keys and
      % dummy scans, and keeps to the scanner's pace.
      if nargin < 2, timeS = self.clock(); end
      self.followsClock = true;
      seconds = (self.since(timeS) - self.runClock.start_s) * self.runClock.rate;
    end

    function marker(self, name, durationS, timeS)
      % A block begins. With no duration, or 0, it lasts until the next marker, such as 'rest'.
      if nargin < 3, durationS = 0; end
      if nargin < 4, timeS = self.clock(); end
      self.say(timeS, 'action', 'marker', 'name', name, 'duration_s', durationS);
    end

    function value = feedback(self)
      % From 0 to 1, once for each new value. Empty if there is nothing new to show.
      self.poll();
      value = [];
      if self.isFresh, value = self.latest.feedback; end
      self.isFresh = false;
    end

    function shown(self, timeS)
      % The latest feedback has reached the screen.
      if nargin < 2, timeS = self.clock(); end
      if isempty(self.latest) || isempty(self.startS), return; end
      self.say(timeS, 'action', 'shown', 'run', self.latest.run, 'volume', self.latest.volume);
    end

    function ask(self, volume)
      % For a volume that was missed. poll then brings a 'reply' with result or error.
      self.send([jsonencode(struct('action', 'result', 'volume', volume)) char(10)]);
    end

    function messages = poll(self)
      % A cell of every message that has come since this or feedback was last called.
      if toc(self.triedAt) > self.retryS, self.connect(); end
      messages = {};
      try
        count = self.link.NumBytesAvailable;
        if count > 0, self.received = [self.received char(read(self.link, count))]; end
      catch
        self.link = [];
      end
      lines = strsplit(self.received, char(10));
      self.received = lines{end};
      for line = lines(1:end - 1)
        messages{end + 1} = jsondecode(line{1}); %#ok<AGROW>
        if isfield(messages{end}, 'clock'), self.follow(messages{end}); end
        if isfield(messages{end}, 'feedback')
          self.latest = messages{end};
          self.isFresh = true;
        end
      end
    end
  end

  methods (Access = private)
    function follow(self, prediction)
      fitted = prediction.clock;
      isOfThisScan = fitted.start_s + prediction.time_s / fitted.rate > self.scanS - 1;
      if ~strcmp(fitted.token, self.token) || ~isOfThisScan, return; end
      self.runClock = fitted;
      if prediction.volume > 0, self.newScanS = min(15, 4.5 * prediction.time_s / prediction.volume); end
    end

    function seconds = since(self, timeS)
      if isempty(self.startS), error('Time starts at the scanner''s trigger: call trigger first.'); end
      seconds = timeS - self.startS;
    end

    function say(self, timeS, varargin)
      request = struct(varargin{:}, 'token', self.token, 'time_s', self.since(timeS));
      self.said(end + 1, :) = {request, tic};
      self.send([jsonencode(request) char(10)]);
    end

    function text = saidAgain(self)
      text = '';
      for k = 1:size(self.said, 1)
        request = self.said{k, 1};
        request.age_s = toc(self.said{k, 2});
        text = [text jsonencode(request) char(10)]; %#ok<AGROW>
      end
    end

    function send(self, text)
      bytes = uint8(unicode2native(text, 'UTF-8'));
      try
        if ~exist('OCTAVE_VERSION', 'builtin')
          write(self.link, bytes);
        elseif write(self.link, bytes) < 0  % Octave reports a broken link this way.
          self.link = [];
        end
      catch
        self.link = [];
      end
    end

    function connect(self)
      began = tic;
      self.send(char(10));  % Only a write shows that the daemon has gone.
      if isempty(self.link), self.openLink(); end
      % Windows takes seconds to refuse a connection, and most of the time must be left to frames.
      self.retryS = min(max(1, 5 * toc(began)), 10);
      self.triedAt = tic;
    end

    function openLink(self)
      options = {'ConnectTimeout', 1};  % The least that MATLAB takes. Octave has no such option.
      if exist('OCTAVE_VERSION', 'builtin'), options = {}; end
      try
        self.link = tcpclient(self.host, self.port, options{:});
        self.received = '';
        self.send([self.saidAgain() char(10)]);
      catch
        self.link = [];
      end
    end
  end
end
