% One run in Psychtoolbox: rest and cued blocks, with a disc that grows with the feedback.
blocks = {'rest', 12; 'face', 24; 'rest', 12; 'house', 24; 'rest', 12};
KbName('UnifyKeyNames');
triggerKeys = zeros(1, 256);
triggerKeys(KbName('5%')) = 1;

[window, screen] = Screen('OpenWindow', max(Screen('Screens')), 128);
client = BoldloopClient('127.0.0.1', 5556, @GetSecs);

% A trigger box is one more keyboard, and each keyboard needs a queue of its own.
keyboards = GetKeyboardIndices();
for device = keyboards
  KbQueueCreate(device, triggerKeys);
  KbQueueStart(device);
end
disp('Waiting for the scanner.');

block = 0;
name = 'rest';
radius = 40;
endS = 0;  % Of the block, in the run's time.
hasBegun = false;
while true
  for device = keyboards
    while KbEventAvail(device) > 0  % Every press, however long the last frame took.
      key = KbEventGet(device);
      if ~key.Pressed, continue; end
      client.trigger(key.Time);
      hasBegun = true;
    end
  end
  if hasBegun && client.runTimeS() >= endS
    block = block + 1;
    if block > size(blocks, 1), break; end
    [name, durationS] = blocks{block, :};
    client.marker(name);
    endS = endS + durationS;
    radius = 40;
  end
  value = client.feedback();
  if ~isempty(value), radius = 40 + 240 * value; end
  Screen('FillOval', window, [0 160 0], CenterRect([0 0 2 2] * radius, screen));
  DrawFormattedText(window, strrep(name, 'rest', '+'), 'center', 'center', 255);
  flipS = Screen('Flip', window);
  if ~isempty(value), client.shown(flipS); end
end
for device = keyboards, KbQueueRelease(device); end
sca;
