# Bobbin's Slack app. Paste this at https://api.slack.com/apps > Create New App > From a manifest.
display_information:
  name: Bobbin
  description: An agent that answers in threads.
features:
  bot_user:
    display_name: bobbin
    always_online: true
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - chat:write
      - channels:history
      - groups:history
      - im:history
      - mpim:history
      - channels:read
      - groups:read
      - im:read
      - mpim:read
      - users:read
      - usergroups:read
      - files:read
      - files:write
      - reactions:read
settings:
  socket_mode_enabled: true
  token_rotation_enabled: false
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
      - reaction_added
      - reaction_removed
