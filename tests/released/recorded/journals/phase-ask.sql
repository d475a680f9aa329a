BEGIN TRANSACTION;
CREATE TABLE calls (run TEXT REFERENCES runs ON DELETE CASCADE, number INTEGER, body TEXT,
        PRIMARY KEY (run, number));
CREATE TABLE changes (run TEXT REFERENCES runs ON DELETE CASCADE, kind TEXT, batch INTEGER,
        path TEXT, before TEXT, after TEXT);
CREATE TABLE contents (digest TEXT PRIMARY KEY, data BLOB);
CREATE TABLE results (run TEXT REFERENCES runs ON DELETE CASCADE, step INTEGER, body TEXT);
CREATE TABLE runs (id TEXT PRIMARY KEY, started REAL, status TEXT, body TEXT);
INSERT INTO "runs" VALUES('00000001',1790000001.0,'failed','{"id":"00000001","request":{"text":"Change the note","files":["notes.txt"],"focus":null,"goals":[],"findings":[],"plan":null,"reply":null,"checks":true,"plan_only":false,"review":false,"dry_run":false,"allow_test_changes":false,"allow_unconfined":false,"max_calls":null},"started":1790000001.0,"earlier_requests":[],"follow_up":null,"set_aside":"","from_scratch":false,"reviewed":false,"status":"failed","reason":"The endpoint http://127.0.0.1:8080/v1 needs an API key (HTTP 401, Incorrect API key). Set STEPSTACK_API_KEY to a key for this endpoint.","stop_code":"endpoint","resumable":true,"waiting_for":null,"question":null,"answer":"","undone":false,"verdict":null,"verified":"","settled":0,"deferred":[],"warnings":[],"summary":"","notes":[],"refactorings":[],"approved_steps":0,"last_step":1,"last_order":1,"last_batch":0,"calls":0,"usage":{"prompt_tokens":0,"completion_tokens":0,"estimated":false},"cost":0.0,"seconds":1.5}');
CREATE TABLE steps (run TEXT REFERENCES runs ON DELETE CASCADE, id INTEGER, parent INTEGER,
        state TEXT, body TEXT, PRIMARY KEY (run, id));
INSERT INTO "steps" VALUES('00000001',1,NULL,'running','{"id":1,"parent":null,"depth":0,"text":"Change the note","kind":"request","key":-1,"files":[],"arguments":{},"state":"running","phase":"ask","order":1,"mark":0,"inherited":[],"ladder":{"rung":"first","floor":0,"floor_findings":[],"findings":[],"feedback":"","states":[],"stalls":0,"repeats":0,"cuts":0,"looks":0,"plans":0,"traced":"","aims":[]},"needs_survey":false,"suspects":[],"seen":[],"reply":"","shown":null,"shown_whole":[],"plan":null,"plan_version":0,"plan_approved":false,"edited":false,"remarks":[],"deferred":false,"answered":false,"result":null,"note":"","good_calls":[]}');
CREATE TABLE verdicts (run TEXT REFERENCES runs ON DELETE CASCADE, step INTEGER, body TEXT);
CREATE INDEX results_by_step ON results (run, step);
CREATE INDEX changes_by_batch ON changes (run, kind, batch);
COMMIT;
PRAGMA user_version=1;
